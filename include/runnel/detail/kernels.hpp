// The kernels around the bodies of loops, reductions and single calls. Empty unless a GPU's
// compiler compiles it.
#pragma once

#include "runnel/config.hpp"

#ifdef RUNNEL_GPU_COMPILER

#include "runnel/detail/body_traits.hpp"
#include "runnel/detail/domains.hpp"
#include "runnel/detail/gpu_fold.hpp"
#include "runnel/detail/kernel_start.hpp"

#pragma GCC visibility push(hidden)  // As RUNNEL_LOCAL.

namespace runnel::detail {

template <class Body>
__global__ void single_kernel(const RUNNEL_GRID_CONSTANT Body body, const KernelHeader header) {
  if (begin_kernel(header, body) && threadIdx.x == 0) body();
}

template <class Domain, class Body>
__global__ void loop_kernel(const RUNNEL_GRID_CONSTANT Domain domain,
                            const RUNNEL_GRID_CONSTANT Body body, const KernelHeader header) {
  if (!begin_kernel(header, domain, body)) return;
  const Index count = count_of(domain, header.count);
  Index first = thread_rank();
  if (reads_count<Domain> && blockDim.x == spread_block) {
    constexpr unsigned group = 128;
    first = (threadIdx.x / group * block_count() + block_rank()) * group + threadIdx.x % group;
  }
#pragma unroll 1
  for (Index rank = first; rank < count; rank += thread_count()) {
    if constexpr (Tiled<Domain>) {
      domain.visit_slot(rank, [&](const auto& point) { call_at(body, point); });
    } else {
      call_at(body, domain(rank));
    }
  }
}

template <class Domain, class T, class Combine, class Body>
__global__ void reduce_kernel(const RUNNEL_GRID_CONSTANT Domain domain,
                              const RUNNEL_GRID_CONSTANT T start,
                              const RUNNEL_GRID_CONSTANT Combine combine,
                              const RUNNEL_GRID_CONSTANT Body body, const KernelHeader header) {
  if (!begin_kernel(header, domain, start, combine, body)) return;
  fold_grid(header, count_of(domain, header.count), start, combine,
            [&](Index rank) { return widen_to<T>(call_at(body, domain(rank))); });
}

}  // namespace runnel::detail

#pragma GCC visibility pop

#endif
