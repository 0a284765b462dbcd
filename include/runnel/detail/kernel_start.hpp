// How every kernel starts. Empty unless a GPU's compiler compiles it. That may be NVRTC, which has
// next to no standard library; see python/runnel/include/standard.hpp.
#pragma once

#include "runnel/config.hpp"

#ifdef RUNNEL_GPU_COMPILER

#include <type_traits>

#include "runnel/detail/body_type.hpp"

#pragma GCC visibility push(hidden)  // As RUNNEL_LOCAL.

namespace runnel::detail {

__device__ __forceinline__ bool holds_condition(const KernelHeader& header) {
  const volatile unsigned char* const bytes =
      reinterpret_cast<const unsigned char*>(header.condition);
  if (bytes == nullptr) return true;
  unsigned any = 0;
#pragma unroll 1
  for (unsigned at = 0; at < header.condition_bytes; ++at) any |= bytes[at];
  return any != 0;
}

#ifdef RUNNEL_HIP

/// Whether to run the body.
template <class... Arguments>
__device__ __forceinline__ bool begin_kernel(const KernelHeader& header,
                                             const Arguments&... /*arguments*/) {
  return holds_condition(header);
}

#else

/// Mixes a byte from each cache line of an argument. A very large one probably holds a table that
/// is mostly unused, so only its start is read.
template <class Argument>
__device__ __forceinline__ unsigned sample_lines(const Argument& argument) {
  unsigned mix = 0;
  if constexpr (!std::is_empty_v<Argument>) {
    constexpr std::size_t line = 64, most = 1024;
    constexpr std::size_t size = sizeof(Argument) < most ? sizeof(Argument) : most;
    const auto* bytes = &reinterpret_cast<const unsigned char&>(argument);
    mix = bytes[size - 1];
#pragma unroll
    for (std::size_t at = 0; at < size; at += line) mix ^= bytes[at];
  }
  return mix;
}

/// Each line of a kernel's arguments misses the constant cache once on each multiprocessor. This
/// takes those misses while the predecessor still runs.
template <class... Arguments>
__device__ __forceinline__ void prefetch_arguments(const Arguments&... arguments) {
  constexpr unsigned first_blocks = 256;  // Enough to reach every multiprocessor.
  if (blockIdx.x >= first_blocks) return;
  // The compiler would drop loads that have no use. A block has whole warps, so none sleeps.
  if ((sample_lines(arguments) + ... + blockDim.x) < 32) __nanosleep(0);
}

/// The predecessor's writes are so far visible to this grid alone. A release at the system's scope
/// passes them on to whoever reads the word: the host, or another stream.
__device__ __forceinline__ void announce(const void* word, std::uint64_t number) {
  asm volatile("st.release.sys.global.u64 [%0], %1;"
               :
               : "l"(__cvta_generic_to_global(word)), "l"(number)
               : "memory");
}

/// For a launch of one warp that does nothing else. Any kernel can thus send a result to the host,
/// with no other to be loaded.
__device__ __forceinline__ void copy_result(const KernelHeader& header) {
  const volatile unsigned char* const from = reinterpret_cast<unsigned char*>(header.scratch);
  auto* const to = static_cast<unsigned char*>(header.result);
#pragma unroll 1
  for (unsigned at = threadIdx.x; at < header.copied_bytes; at += 32) to[at] = from[at];
  __syncwarp();
  if (threadIdx.x == 0) announce(header.condition, header.count);
}

/// Every kernel starts with this, since it may have been launched before its predecessor ended.
///
/// The result is false in the first block, which only announces the predecessor's end. That takes
/// half a microsecond, which the other blocks spend on the body. For those it is the
/// condition's value, which the compiler cannot know until after the wait. A body that runs only if
/// it is true therefore cannot have a load moved above the wait, as would otherwise happen to __ldg
/// and `__restrict__`.
template <class... Arguments>
__device__ __forceinline__ bool begin_kernel(const KernelHeader& header,
                                             [[maybe_unused]] const Arguments&... arguments) {
  unsigned long long clock = 0;
#if __CUDA_ARCH__ >= 900
  prefetch_arguments(header, arguments...);
  // The successor may start once every block has said so or has ended. Saying so halves the rate
  // at which blocks can start, so only about as many do as the GPU holds at once.
  const unsigned is_late = gridDim.x - blockIdx.x <= 1024 ? 1 : 0;
  // It comes after the wait, so that at most one kernel of a stream sits waiting.
  asm volatile(
      "{ .reg .pred late;\n\t"
      "setp.ne.u32 late, %1, 0;\n\t"
      "griddepcontrol.wait;\n\t"
      "@late griddepcontrol.launch_dependents;\n\t"
      "mov.u64 %0, %%clock64; }"
      : "=l"(clock)
      : "r"(is_late)
      : "memory");
#endif
  if (blockIdx.x != 0) return clock != ~0ULL && holds_condition(header);
  if (threadIdx.x == 0 && header.progress != nullptr) announce(header.progress, header.predecessor);
  if (header.copied_bytes > 0) copy_result(header);
  return false;
}

#endif

// These leave out a block that only announces.
__device__ __forceinline__ unsigned block_rank() { return blockIdx.x - announcing_blocks; }
__device__ __forceinline__ unsigned block_count() { return gridDim.x - announcing_blocks; }
__device__ __forceinline__ Index thread_rank() {
  return Index{block_rank()} * blockDim.x + threadIdx.x;
}
__device__ __forceinline__ Index thread_count() { return Index{block_count()} * blockDim.x; }

}  // namespace runnel::detail

#pragma GCC visibility pop

#endif
