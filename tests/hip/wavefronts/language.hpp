// What <hip/hip_runtime.h> gives a kernel, as far as Runnel uses it, on the CPU. See model.hpp.
#pragma once

#include <algorithm>
#include <atomic>
#include <cassert>
#include <cstdint>
#include <cstring>

#include "hip/wavefronts/model.hpp"

// NOLINTBEGIN(*-identifier-naming,*-reserved-identifier,readability-non-const-parameter)
#define __host__
#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ thread_local
#define __trap __builtin_trap
#define threadIdx (wavefronts::place().thread)
#define blockIdx (wavefronts::place().block)
#define blockDim (wavefronts::place().threads)
#define gridDim (wavefronts::place().blocks)
#define warpSize (wavefronts::place().width)
#define __builtin_amdgcn_fence(order, scope) static_cast<void>(0)

inline void __builtin_amdgcn_wave_barrier() { wavefronts::ballot(false); }
inline unsigned long long __ballot(bool condition) { return wavefronts::ballot(condition); }

inline int __syncthreads_count(bool condition) { return wavefronts::barrier(condition); }
inline int __syncthreads_or(bool condition) { return wavefronts::barrier(condition) > 0 ? 1 : 0; }
inline void __syncthreads() { wavefronts::barrier(false); }
inline void __threadfence() {}

namespace wavefronts {

/// From the lane at that place in this lane's group of `width`, or this lane's own if there is
/// none.
template <class Integer, class Pick>
Integer shuffle_in_group(Integer value, unsigned width, const Pick& pick) {
  const unsigned lane = threadIdx.x % warpSize;
  const unsigned source = pick(lane % width);
  return static_cast<Integer>(
      shuffle(value, source < width ? lane / width * width + source : lane));
}

}  // namespace wavefronts

template <class Integer>
Integer __shfl(Integer value, unsigned lane, unsigned width = warpSize) {
  return wavefronts::shuffle_in_group(value, width, [&](unsigned) { return lane % width; });
}
template <class Integer>
Integer __shfl_up(Integer value, unsigned distance, unsigned width = warpSize) {
  return wavefronts::shuffle_in_group(value, width, [&](unsigned own) { return own - distance; });
}
template <class Integer>
Integer __shfl_down(Integer value, unsigned distance, unsigned width = warpSize) {
  return wavefronts::shuffle_in_group(value, width, [&](unsigned own) { return own + distance; });
}
template <class Integer>
Integer __shfl_xor(Integer value, unsigned flip, unsigned width = warpSize) {
  return wavefronts::shuffle_in_group(value, width, [&](unsigned own) { return own ^ flip; });
}

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline int __ffsll(long long bits) { return __builtin_ffsll(bits); }
inline int __clz(int bits) { return bits == 0 ? 32 : __builtin_clz(bits); }
inline unsigned __umulhi(unsigned a, unsigned b) { return std::uint64_t{a} * b >> 32; }
inline std::uint64_t __umul64hi(std::uint64_t a, std::uint64_t b) {
  return __uint128_t{a} * b >> 64;
}

// One thread of a kernel runs at a time, so these need do nothing to be atomic.
#define WAVEFRONTS_ATOMIC(name, result)             \
  template <class T>                                \
  T name(T* place, std::type_identity_t<T> value) { \
    const T old = *place;                           \
    *place = result;                                \
    return old;                                     \
  }
WAVEFRONTS_ATOMIC(atomicAdd, old + value)
WAVEFRONTS_ATOMIC(atomicAnd, (old & value))
WAVEFRONTS_ATOMIC(atomicOr, old | value)
WAVEFRONTS_ATOMIC(atomicXor, old ^ value)
WAVEFRONTS_ATOMIC(atomicMin, std::min(old, value))
WAVEFRONTS_ATOMIC(atomicMax, std::max(old, value))
WAVEFRONTS_ATOMIC(atomicExch, value)
WAVEFRONTS_ATOMIC(atomicInc, old >= value ? 0 : old + 1)

template <class T>
T atomicCAS(T* place, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  return *place == expected ? atomicExch(place, value) : *place;
}
// NOLINTEND(*-identifier-naming,*-reserved-identifier,readability-non-const-parameter)
