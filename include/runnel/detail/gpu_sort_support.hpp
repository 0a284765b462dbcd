// What the GPU's two sorts share. Only a GPU's compiler compiles this.
#pragma once

#include <cstddef>

#include "runnel/detail/algorithm.hpp"

/// Each shared library may have a CUDA runtime of its own, and so must launch its own kernels.
#define RUNNEL_SORT_KERNEL static __global__ __launch_bounds__(sort_threads)

#pragma GCC visibility push(hidden)

namespace runnel::detail {

constexpr int sort_threads = 256;

/// For a kernel that strides over `count` items.
inline unsigned striding_blocks(Index count) {
  constexpr Index most = 2048;
  const Index blocks = (count + sort_threads - 1) / sort_threads;
  return static_cast<unsigned>(blocks < most ? blocks : most);
}

__device__ inline Index stride_start() { return Index{blockIdx.x} * sort_threads + threadIdx.x; }
__device__ inline Index stride_length() { return Index{gridDim.x} * sort_threads; }

/// Divides scratch memory into arrays. Without memory it only adds up their sizes.
class ScratchLayout {
 public:
  explicit ScratchLayout(std::byte* memory) : memory_(memory) {}

  /// Null without memory, and for Nothing, which takes no room.
  template <class T>
  T* take(Index count) {
    constexpr std::size_t alignment = 256;
    if (std::is_same_v<T, Nothing>) count = 0;
    const std::size_t offset = bytes_;
    bytes_ += (count * sizeof(T) + alignment - 1) / alignment * alignment;
    return is_measuring() || count == 0 ? nullptr : reinterpret_cast<T*>(memory_ + offset);
  }
  [[nodiscard]] bool is_measuring() const { return memory_ == nullptr; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  std::byte* memory_;
  std::size_t bytes_ = 0;
};

/// Does nothing for Nothing.
template <class T>
GpuError copy_back(T* to, const T* from, Index count, NativeStream stream) {
  if (std::is_same_v<T, Nothing> || to == from) return gpu_success;
  return RUNNEL_RUNTIME(MemcpyAsync)(to, from, count * sizeof(T), RUNNEL_RUNTIME(MemcpyDefault),
                                     stream);
}

}  // namespace runnel::detail

#pragma GCC visibility pop
