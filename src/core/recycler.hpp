// Small blocks for Runnel's own bookkeeping, reused without going to the heap.
#pragma once

#include <cstddef>
#include <vector>

namespace runnel::detail {

/// A block aligned to a cache line, from a per-thread cache. Blocks come from one arena of fixed
/// size; larger ones, and any beyond the arena, come from the heap and go back to it.
void* take_block(std::size_t bytes);
/// The same for a container, which may have to grow in the middle of a change that cannot be
/// undone. If the heap has run out the block comes from a reserve, and the process ends if that has
/// too.
void* take_block_without_fail(std::size_t bytes) noexcept;
/// Called before such a change. Throws `std::bad_alloc` if the heap is still exhausted.
void check_heap();
/// Any thread may give a block back, with the size that it was taken with.
void give_block(void* block, std::size_t bytes) noexcept;

/// A base for classes whose objects live in such blocks.
struct Recycled {
  static void* operator new(std::size_t bytes) { return take_block(bytes); }  // NOLINT
  static void operator delete(void* block, std::size_t bytes) { give_block(block, bytes); }
};

template <class T>
struct RecyclingAllocator {
  using value_type = T;

  RecyclingAllocator() = default;
  template <class Other>
  RecyclingAllocator(const RecyclingAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    return static_cast<T*>(take_block_without_fail(count * element_bytes));
  }
  void deallocate(T* block, std::size_t count) { give_block(block, count * element_bytes); }
  bool operator==(const RecyclingAllocator&) const = default;

 private:
  static constexpr std::size_t element_bytes = sizeof(T);  // NOLINT(bugprone-sizeof-expression)
};

template <class T>
using RecycledVector = std::vector<T, RecyclingAllocator<T>>;

}  // namespace runnel::detail
