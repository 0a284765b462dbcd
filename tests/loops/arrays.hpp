#pragma once

#include <runnel/array.hpp>
#include <vector>

template <class T, int N>
std::vector<T> elements_of(const runnel::Array<T, N>& array) {
  const auto open = array.host_read();
  return {open.begin(), open.end()};
}

template <class T>
runnel::Array<T> array_of(const std::vector<T>& values) {
  return runnel::Array<T>(values);
}
