// A team's loops, reductions and scans on a GPU, where a team is a block and its threads take the
// indices in turn. So those that have a value are always the first so many.
#pragma once

#include "runnel/config.hpp"

#ifdef RUNNEL_ON_GPU

#include <cstdint>
#include <type_traits>

#include "runnel/detail/box_domain.hpp"
#include "runnel/detail/gpu_fold.hpp"
#include "runnel/detail/team_seat.hpp"

#pragma GCC visibility push(hidden)

namespace runnel::detail {

__device__ __forceinline__ void team_barrier(const TeamSeat& /*seat*/) { __syncthreads(); }

/// A small body is unrolled, so that its loads overlap. One over a tile always is.
template <bool IsTile = false, class Body>
__device__ __forceinline__ void team_for_each(const TeamSeat& /*seat*/, Index count,
                                              const Body& body) {
  const unsigned stride = blockDim.x;
  const Index stretch = Index{stride} << 20;
#pragma unroll 1
  for (Index first = 0; first < count; first += stretch) {
    const auto length = static_cast<unsigned>(count - first < stretch ? count - first : stretch);
    const unsigned rounds = (length + stride - 1 - threadIdx.x) / stride;
    const auto visit = [&](unsigned round) { body(first + (threadIdx.x + round * stride)); };
    if constexpr (IsTile) {
#pragma unroll 4
      for (unsigned round = 0; round < rounds; ++round) visit(round);
    } else {
      for (unsigned round = 0; round < rounds; ++round) visit(round);
    }
  }
}

template <int N, class Body>
__device__ __forceinline__ void team_for_each(const TeamSeat& seat, const Box<N>& box,
                                              const Body& body) {
  const Index volume = box.volume();
  team_for_each<true>(seat, volume, [&](Index rank) {
    body(volume >> 32 == 0 ? point_of_rank(box, static_cast<std::uint32_t>(rank))
                           : point_of_rank(box, static_cast<std::uint64_t>(rank)));
  });
}

/// Folds the warps' parts into `total`, and those of earlier warps into `before`. One thread of
/// each warp that has a part gives it. It ends with a barrier, so the next call may follow at once.
template <class T, class Combine>
__device__ void fold_warp_parts(const T& part, bool gives, const Combine& combine, T& before,
                                T& total) {
  __shared__ Words<T> parts[32];
  if (gives) parts[threadIdx.x / 32] = Words<T>::of(part);
  const unsigned warps = __syncthreads_count(gives);
  [[maybe_unused]] constexpr int unrolled = sizeof(T) <= 16 ? 8 : 1;
#pragma unroll unrolled
  for (unsigned warp = 0; warp < warps; ++warp) {
    if (warp == threadIdx.x / 32) before = total;
    T next = total;
    parts[warp].copy_to(next);
    total = combine(total, next);
  }
  __syncthreads();
}

template <class T, class Combine, class Value>
__device__ T team_reduce(const TeamSeat& /*seat*/, Index count, T total, const Combine& combine,
                         const Value& value_at) {
  constexpr bool is_commutative = std::is_base_of_v<Commutative, Combine>;
  const Index stride = blockDim.x;
  // To keep the order, the team folds one value from each thread at a time.
  Index base = 0;
  do {
    Partial<T> own{total};
    Index i = base + threadIdx.x;
    if constexpr (is_commutative) {
      // Four loads in flight for each thread fill the memory system.
      for (; i + 3 * stride < count; i += 4 * stride) {
        const T a = value_at(i), b = value_at(i + stride);
        const T c = value_at(i + 2 * stride), d = value_at(i + 3 * stride);
        own.add(combine(combine(a, b), combine(c, d)), combine);
      }
#pragma unroll 1
      for (; i < count; i += stride) own.add(value_at(i), combine);
    } else {
      if (i < count) own.add(value_at(i), combine);
    }
    fold_warp(own, combine);
    T before = total;
    fold_warp_parts(own.value, own.is_set && threadIdx.x % 32 == 0, combine, before, total);
    base += stride;
  } while (!is_commutative && base < count);
  return total;
}

/// The value of the lane so far below this one, or this lane's own if there is none.
template <class T>
__device__ T from_lower_lane(T value, unsigned distance) {
  Words<T> words = Words<T>::of(value);
#pragma unroll
  for (unsigned& word : words.words) word = shuffle_from_lower(word, distance);
  words.copy_to(value);
  return value;
}

template <class T, class Combine, class Value, class Take>
__device__ T team_scan(const TeamSeat& /*seat*/, Index count, T total, const Combine& combine,
                       const Value& value_at, const Take& take) {
  const unsigned lane = threadIdx.x % 32;
  for (Index base = 0; base < count; base += blockDim.x) {
    const Index i = base + threadIdx.x;
    const bool has_value = i < count;
    T fold = has_value ? value_at(i) : total;  // Of the warp's values, up to this lane's.
#pragma unroll
    for (unsigned distance = 1; distance < 32; distance *= 2) {
      const T lower = from_lower_lane(fold, distance);
      if (has_value && lane >= distance) fold = combine(lower, fold);
    }
    const T lower = from_lower_lane(fold, 1);
    T earlier = total;
    fold_warp_parts(fold, has_value && (lane == 31 || i == count - 1), combine, earlier, total);
    if (has_value) {
      const T before = lane == 0 ? earlier : T(combine(earlier, lower));
      take(i, before);
    }
  }
  __syncthreads();
  return total;
}

}  // namespace runnel::detail

#pragma GCC visibility pop

#endif
