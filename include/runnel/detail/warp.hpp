// What the threads of a warp do together. Empty unless a GPU's compiler compiles it.
//
// A warp is 32 consecutive threads of a block on every GPU. Where a wavefront has 64 lanes, each
// half is a warp, and the two may take different branches. So no kernel depends on the hardware's
// width, and results are folded in one order everywhere. All of a warp must make each call.
#pragma once

#include "runnel/config.hpp"

#ifdef RUNNEL_GPU_COMPILER

#pragma GCC visibility push(hidden)

namespace runnel::detail {

constexpr unsigned warp_lanes = 32;

/// A bit for each lane.
__device__ __forceinline__ unsigned warp_ballot(bool condition) {
#ifdef RUNNEL_HIP
  const unsigned first_lane = threadIdx.x % warpSize / warp_lanes * warp_lanes;
  return static_cast<unsigned>(__ballot(condition) >> first_lane);
#else
  return __ballot_sync(~0U, condition);
#endif
}

/// Makes each lane's writes so far visible to the others.
__device__ __forceinline__ void sync_warp() {
#ifdef RUNNEL_HIP
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
#else
  __syncwarp();
#endif
}

#ifdef RUNNEL_HIP
#define RUNNEL_SHUFFLE(kind, value, by) __shfl##kind(value, by, warp_lanes)
#else
#define RUNNEL_SHUFFLE(kind, value, by) __shfl##kind##_sync(~0U, value, by)
#endif

// Each gives another lane's integer, or this lane's own if the warp has no such lane.

template <class Integer>
__device__ __forceinline__ Integer shuffle_from(Integer value, int lane) {
  return RUNNEL_SHUFFLE(, value, lane);
}
template <class Integer>
__device__ __forceinline__ Integer shuffle_from_lower(Integer value, unsigned distance) {
  return RUNNEL_SHUFFLE(_up, value, distance);
}
template <class Integer>
__device__ __forceinline__ Integer shuffle_from_higher(Integer value, unsigned distance) {
  return RUNNEL_SHUFFLE(_down, value, distance);
}
/// From the lane whose number differs in the bits of `flip`.
template <class Integer>
__device__ __forceinline__ Integer shuffle_across(Integer value, unsigned flip) {
  return RUNNEL_SHUFFLE(_xor, value, static_cast<int>(flip));
}

#undef RUNNEL_SHUFFLE

}  // namespace runnel::detail

#pragma GCC visibility pop

#endif
