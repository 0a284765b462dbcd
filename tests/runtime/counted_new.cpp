#include "runtime/counted_new.hpp"

#include <malloc.h>

#include <atomic>
#include <cstdlib>
#include <new>

namespace {

thread_local long new_calls = 0;
thread_local std::size_t new_limit = SIZE_MAX;
std::atomic<std::size_t> new_bytes = 0;

}  // namespace

long calls_to_new() { return new_calls; }
std::size_t bytes_from_new() { return new_bytes; }
void limit_new(std::size_t bytes) { new_limit = bytes; }

#ifndef TEST_SANITIZES_THREAD
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  ++new_calls;
  void* memory = nullptr;
  if (bytes > new_limit ||
      posix_memalign(&memory, static_cast<std::size_t>(alignment), bytes == 0 ? 1 : bytes) != 0) {
    throw std::bad_alloc();
  }
  new_bytes += malloc_usable_size(memory);
  return memory;
}
void* operator new(std::size_t bytes) {
  return operator new (bytes, std::align_val_t{alignof(std::max_align_t)});
}
void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept {
  return operator new(bytes);
}

void operator delete(void* memory) noexcept {
  new_bytes -= malloc_usable_size(memory);
  std::free(memory);
}
void operator delete(void* memory, std::size_t) noexcept { operator delete(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { operator delete(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept {
  operator delete(memory);
}
#endif
