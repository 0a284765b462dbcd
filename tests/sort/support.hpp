#pragma once

#include <array>
#include <numeric>
#include <runnel/array.hpp>
#include <vector>

namespace sorting {

/// They take in part of a GPU's tile, whole tiles, and odd and even numbers of merging passes.
constexpr std::array<runnel::Index, 9> sizes{1, 2, 13, 512, 1793, 2816, 9000, 20'011, 140'001};

template <class T>
std::vector<T> contents(const runnel::Array<T>& array) {
  const auto values = array.host_read();
  return {values.begin(), values.end()};
}

inline std::vector<int> positions(runnel::Index count) {
  std::vector<int> all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

}  // namespace sorting
