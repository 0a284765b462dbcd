#pragma once

#include <malloc.h>

#include <cstddef>

// NOLINTNEXTLINE(readability-identifier-naming): null unless a sanitizer has replaced the heap.
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();

/// What all threads have taken from the heap and not given back.
inline std::size_t heap_bytes() {
  if (__sanitizer_get_current_allocated_bytes != nullptr) {
    return __sanitizer_get_current_allocated_bytes();
  }
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}
