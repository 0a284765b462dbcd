// The GPU's kernel around each of partitioning's. Only a GPU's compiler compiles this.
#pragma once

#include "partition/gpu/teams.hpp"
#include "partition/kernels/list.hpp"

namespace runnel::detail {

constexpr unsigned block_teams = block_threads / warp_lanes;

// NVIDIA's shared memory has room for six blocks with bitmaps, and their registers must not allow
// fewer. HIP gives the second bound another meaning.
#ifdef RUNNEL_HIP
#define RUNNEL_PARTITION_BOUNDS __launch_bounds__(block_threads)
#else
#define RUNNEL_PARTITION_BOUNDS \
  __launch_bounds__(block_threads, std::is_base_of_v<BitmapKernel, Kernel> ? 6 : 0)
#endif

template <class Kernel>
__global__ void RUNNEL_PARTITION_BOUNDS
run_partition_kernel(const RUNNEL_GRID_CONSTANT Kernel kernel, Count count) {
  const Count thread = Count{blockIdx.x} * block_threads + threadIdx.x;
  const Count threads = Count{gridDim.x} * block_threads;
  if constexpr (std::is_base_of_v<BitmapKernel, Kernel>) {
    alignas(16) __shared__ Word bitmaps[block_teams][chunk_words];
    __shared__ Half staging[block_teams][WarpTeam::staged_halves];
    const WarpTeam team(bitmaps[threadIdx.x / warp_lanes], staging[threadIdx.x / warp_lanes]);
    count = kernel.items();
    for (Count i = thread / warp_lanes; i < count; i += threads / warp_lanes) {
      kernel(i, team);
      team.sync();
    }
  } else if constexpr (std::is_base_of_v<CrowdKernel, Kernel>) {
    for (Count i = blockIdx.x; i < count; i += gridDim.x) kernel(i, BlockTeam{});
  } else if constexpr (std::is_base_of_v<TeamKernel, Kernel>) {
    const WarpTeam team(nullptr, nullptr);
    for (Count i = thread / warp_lanes; i < count; i += threads / warp_lanes) kernel(i, team);
  } else {
    for (Count i = thread; i < count; i += threads) kernel(i);
  }
}

}  // namespace runnel::detail
