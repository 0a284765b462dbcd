// How a kernel's threads fold their values into one. Empty unless a GPU's compiler compiles it.
//
// An operation need have no identity, so nothing is padded with one. At each level the threads,
// warps or blocks that have a value are the first so many, and only those are combined.
#pragma once

#include "runnel/config.hpp"

#ifdef RUNNEL_GPU_COMPILER

#include <cstring>
#include <type_traits>

#include "runnel/detail/kernel_start.hpp"
#include "runnel/detail/warp.hpp"
#include "runnel/reducers.hpp"

#pragma GCC visibility push(hidden)

namespace runnel::detail {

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

/// A fold that may have had no value yet. Until then `value` is only a placeholder.
template <class T>
struct Partial {
  template <class Combine>
  __device__ void add(const T& next, const Combine& combine) {
    value = is_set ? T(combine(value, next)) : next;
    is_set = true;
  }

  T value;
  bool is_set = false;
};

/// Folds the warp's values in the order of their lanes. The result is in lane 0.
template <class T, class Combine>
__device__ void fold_warp(Partial<T>& own, const Combine& combine) {
  const unsigned lanes = __popc(warp_ballot(own.is_set));
  const unsigned lane = threadIdx.x % 32;
#pragma unroll
  for (unsigned distance = 1; distance < 32; distance *= 2) {
    Words<T> words = Words<T>::of(own.value);
#pragma unroll
    for (unsigned& word : words.words) word = shuffle_from_higher(word, distance);
    T other = own.value;
    words.copy_to(other);
    if (lane % (2 * distance) == 0 && lane + distance < lanes) {
      own.value = combine(own.value, other);
    }
  }
}

/// Folds the values in each warp's lane 0, in order. The result is in thread 0.
template <class T, class Combine>
__device__ void fold_warps(Partial<T>& own, const Combine& combine) {
  __shared__ Words<T> shared[32];
  if (threadIdx.x % 32 == 0) shared[threadIdx.x / 32] = Words<T>::of(own.value);
  const unsigned warps = __syncthreads_count(threadIdx.x % 32 == 0 && own.is_set);
  own.is_set = threadIdx.x < warps;
  if (own.is_set) shared[threadIdx.x].copy_to(own.value);
  if (threadIdx.x < 32) fold_warp(own, combine);
}

/// Adds this warp's share of the ranks to lane 0's `total`, which is not set yet.
template <class T, class Combine, class Value>
__device__ void fold_share(Partial<T>& total, Index count, const Combine& combine, Value value_at) {
  if constexpr (std::is_base_of_v<Commutative, Combine>) {
    const Index stride = thread_count();
    Index rank = thread_rank();
    // Four loads in flight for each thread fill the memory system.
    for (; count - rank > 3 * stride; rank += 4 * stride) {
      const T a = value_at(rank), b = value_at(rank + stride);
      const T c = value_at(rank + 2 * stride), d = value_at(rank + 3 * stride);
      total.add(combine(combine(a, b), combine(c, d)), combine);
    }
#pragma unroll 1
    for (; rank < count; rank += stride) total.add(value_at(rank), combine);
    fold_warp(total, combine);
  } else {
    // Each warp has a stretch of its own, and each lane in turn a few neighbours in it.
    const Index stretch = (count + thread_count() - 1) / thread_count() * 32;
    const Index run = stretch >= 128 ? 4 : 1;
    const Index first = thread_rank() / 32 * stretch;
    const Index past = first + stretch < count ? first + stretch : count;
    for (Index base = first; base < past; base += 32 * run) {
      Partial<T> part{total.value};
      const Index own = base + threadIdx.x % 32 * run;
      for (Index rank = own; rank < own + run && rank < past; ++rank) {
        part.add(value_at(rank), combine);
      }
      fold_warp(part, combine);
      if (threadIdx.x % 32 == 0) total.add(part.value, combine);
    }
  }
}

/// How many blocks fold_share() gives any ranks.
template <class Combine>
__device__ unsigned blocks_with_ranks(Index count) {
  if constexpr (std::is_base_of_v<Commutative, Combine>) {
    if (count >= thread_count()) return block_count();
    return (static_cast<unsigned>(count) + blockDim.x - 1) / blockDim.x;
  } else {
    const Index each = (count + thread_count() - 1) / thread_count() * blockDim.x;
    return count == 0 ? 0 : static_cast<unsigned>((count + each - 1) / each);
  }
}

/// Counts this block, and says whether it is the last, which leaves the count at zero. It releases
/// this thread's writes, and acquires those of the threads that arrived before.
__device__ __forceinline__ bool arrive(unsigned* count) {
  const unsigned others = block_count() - 1;
#ifdef RUNNEL_HIP
  __threadfence();
  const unsigned before = atomicInc(count, others);
  __threadfence();
#else
  unsigned before = 0;
  asm volatile("atom.acq_rel.gpu.inc.u32 %0, [%1], %2;"
               : "=r"(before)
               : "l"(count), "r"(others)
               : "memory");
#endif
  return before == others;
}

/// Reads past this multiprocessor's own cache.
__device__ __forceinline__ unsigned load_from_other_block(const unsigned* word) {
#ifdef RUNNEL_HIP
  return *static_cast<const volatile unsigned*>(word);
#else
  return __ldcg(word);
#endif
}

/// Whichever block ends last folds the blocks' results, in an order that does not depend on which.
template <class T, class Combine, class Value>
__device__ __forceinline__ void fold_grid(const KernelHeader& header, Index count, const T& start,
                                          const Combine& combine, const Value& value_at) {
  Partial<T> total{start};
  fold_share(total, count, combine, value_at);
  fold_warps(total, combine);
  if (block_count() > 1) {
    auto* arrived = reinterpret_cast<unsigned*>(header.scratch);
    auto* partials = reinterpret_cast<Words<T>*>(header.scratch + reduction_partials_offset);
    bool is_last = false;
    if (threadIdx.x == 0) {
      partials[block_rank()] = Words<T>::of(total.value);
      is_last = arrive(arrived);
    }
    if (__syncthreads_or(is_last) == 0) return;
    total.is_set = false;
    const unsigned blocks = blocks_with_ranks<Combine>(count);
    const unsigned run = (blocks + blockDim.x - 1) / blockDim.x;
    for (unsigned block = threadIdx.x * run; block < (threadIdx.x + 1) * run && block < blocks;
         ++block) {
      Words<T> words;
      for (int word = 0; word < Words<T>::count; ++word) {
        words.words[word] = load_from_other_block(&partials[block].words[word]);
      }
      T partial = start;
      words.copy_to(partial);
      total.add(partial, combine);
    }
    fold_warp(total, combine);
    fold_warps(total, combine);
  }
  if (threadIdx.x == 0) {
    *static_cast<T*>(header.result) = total.is_set ? T(combine(start, total.value)) : start;
  }
}

}  // namespace runnel::detail

#pragma GCC visibility pop

#endif
