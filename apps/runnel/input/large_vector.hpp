#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>
#include <vector>

namespace runnel::command {

/// As reserve(), but asks for huge pages. Faulting in small ones is a third of reading a matrix.
template <class T>
void reserve_large(std::vector<T>& values, std::size_t count) {
  constexpr std::size_t huge_page = 2 << 20;
  values.reserve(count);
  void* start = values.data();
  std::size_t bytes = count * sizeof(T);
  if (std::align(huge_page, huge_page, start, bytes) != nullptr) {
    madvise(start, bytes / huge_page * huge_page, MADV_HUGEPAGE);
  }
}

}  // namespace runnel::command
