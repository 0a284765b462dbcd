// The kernels around the user's bodies. Empty unless nvcc compiles it.
#pragma once

#ifdef __CUDACC__

#include <cstring>
#include <type_traits>

#include "runnel/detail/body_traits.hpp"
#include "runnel/detail/body_type.hpp"
#include "runnel/reducers.hpp"

namespace runnel::detail {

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

/// Every kernel starts with this, since it may have been launched before its predecessor ended.
///
/// The result is always true, but the compiler cannot know that until after the wait. A body that
/// runs only if it is true therefore cannot have a load moved above the wait, as the compiler would
/// otherwise do for __ldg and `const __restrict__`.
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
  if (threadIdx.x == 0 && blockIdx.x == 0 && header.progress != nullptr) {
    *static_cast<volatile std::uint64_t*>(header.progress) = header.predecessor;
  }
  return clock != ~0ULL;
}

__device__ __forceinline__ Index thread_rank() {
  return Index{blockIdx.x} * blockDim.x + threadIdx.x;
}
__device__ __forceinline__ Index thread_count() { return Index{gridDim.x} * blockDim.x; }

template <class Body>
__global__ void single_kernel(const __grid_constant__ Body body, const KernelHeader header) {
  if (begin_kernel(header, body) && threadIdx.x == 0) body();
}

template <class Domain, class Body>
__global__ void loop_kernel(const __grid_constant__ Domain domain,
                            const __grid_constant__ Body body, const KernelHeader header) {
  if (!begin_kernel(header, domain, body)) return;
#pragma unroll 1
  for (Index rank = thread_rank(); rank < header.count; rank += thread_count()) body(domain(rank));
}

/// A value as whole words, which is how it is shuffled and stored.
template <class T>
struct Words {
  static constexpr int count = (sizeof(T) + 3) / 4;

  __device__ static Words of(const T& value) {
    Words words{};
    memcpy(words.words, &value, sizeof(T));
    return words;
  }
  __device__ void copy_to(T& value) const { memcpy(static_cast<void*>(&value), words, sizeof(T)); }

  unsigned words[count];
};

/// Folds the warp's values in the order of their lanes. The result is in lane 0.
template <class T, class Combine>
__device__ T fold_warp(T value, const Combine& combine) {
#pragma unroll
  for (unsigned distance = 1; distance < 32; distance *= 2) {
    Words<T> words = Words<T>::of(value);
#pragma unroll
    for (unsigned& word : words.words) word = __shfl_down_sync(~0U, word, distance);
    T other = value;
    words.copy_to(other);
    if (threadIdx.x % (2 * distance) == 0) value = combine(value, other);
  }
  return value;
}

/// Folds the values in each warp's lane 0, in order. The result is in thread 0.
template <class T, class Combine>
__device__ T fold_warps(const T& value, const T& identity, const Combine& combine) {
  __shared__ Words<T> shared[32];
  __syncthreads();
  if (threadIdx.x % 32 == 0) shared[threadIdx.x / 32] = Words<T>::of(value);
  __syncthreads();
  T folded = identity;
  if (threadIdx.x < blockDim.x / 32) shared[threadIdx.x].copy_to(folded);
  return threadIdx.x < 32 ? fold_warp(folded, combine) : folded;
}

/// The fold of this warp's share of the ranks, in lane 0.
template <class T, class Combine, class Value>
__device__ T fold_share(Index count, const T& identity, const Combine& combine, Value value_at) {
  T total = identity;
  if constexpr (std::is_base_of_v<Commutative, Combine>) {
    const Index stride = thread_count();
    Index rank = thread_rank();
    // Four loads in flight for each thread fill the memory system.
    for (; count - rank > 3 * stride; rank += 4 * stride) {
      const T a = value_at(rank), b = value_at(rank + stride);
      const T c = value_at(rank + 2 * stride), d = value_at(rank + 3 * stride);
      total = combine(combine(total, combine(a, b)), combine(c, d));
    }
#pragma unroll 1
    for (; rank < count; rank += stride) total = combine(total, value_at(rank));
    return fold_warp(total, combine);
  } else {
    // Each warp has a stretch of its own, and each lane in turn a few neighbours in it.
    const Index stretch = (count + thread_count() - 1) / thread_count() * 32;
    const Index run = stretch >= 128 ? 4 : 1;
    const Index first = thread_rank() / 32 * stretch;
    const Index past = first + stretch < count ? first + stretch : count;
    for (Index base = first; base < past; base += 32 * run) {
      T part = identity;
      const Index own = base + threadIdx.x % 32 * run;
      for (Index rank = own; rank < own + run && rank < past; ++rank) {
        part = combine(part, value_at(rank));
      }
      part = fold_warp(part, combine);
      if (threadIdx.x % 32 == 0) total = combine(total, part);
    }
    return total;
  }
}

/// Counts this block, and says whether it is the last, which leaves the count at zero. It releases
/// this thread's writes, and acquires those of the threads that arrived before.
__device__ __forceinline__ bool arrive(unsigned* count) {
  const unsigned others = gridDim.x - 1;
  unsigned before = 0;
  asm volatile("atom.acq_rel.gpu.inc.u32 %0, [%1], %2;"
               : "=r"(before)
               : "l"(count), "r"(others)
               : "memory");
  return before == others;
}

/// Whichever block ends last folds the blocks' results, in an order that does not depend on which.
template <class Domain, class T, class Combine, class Body>
__global__ void reduce_kernel(const __grid_constant__ Domain domain,
                              const __grid_constant__ T identity,
                              const __grid_constant__ Combine combine,
                              const __grid_constant__ Body body, const KernelHeader header) {
  if (!begin_kernel(header, domain, identity, combine, body)) return;
  T total = fold_share(header.count, identity, combine,
                       [&](Index rank) { return widen_to<T>(body(domain(rank))); });
  total = fold_warps(total, identity, combine);
  if (gridDim.x > 1) {
    auto* arrived = reinterpret_cast<unsigned*>(header.scratch);
    auto* partials = reinterpret_cast<Words<T>*>(header.scratch + reduction_partials_offset);
    bool is_last = false;
    if (threadIdx.x == 0) {
      partials[blockIdx.x] = Words<T>::of(total);
      is_last = arrive(arrived);
    }
    if (__syncthreads_or(is_last) == 0) return;
    total = identity;
    const unsigned run = (gridDim.x + blockDim.x - 1) / blockDim.x;
    for (unsigned block = threadIdx.x * run; block < (threadIdx.x + 1) * run && block < gridDim.x;
         ++block) {
      Words<T> words;
      for (int word = 0; word < Words<T>::count; ++word) {
        words.words[word] = __ldcg(&partials[block].words[word]);
      }
      T partial = identity;
      words.copy_to(partial);
      total = combine(total, partial);
    }
    total = fold_warps(fold_warp(total, combine), identity, combine);
  }
  if (threadIdx.x == 0) *static_cast<T*>(header.result) = total;
}

}  // namespace runnel::detail

#endif
