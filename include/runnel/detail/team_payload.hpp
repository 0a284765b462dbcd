// The payload and the kernel of a loop over teams.
#pragma once

#include <cstddef>

#include "runnel/detail/payloads.hpp"
#include "runnel/team.hpp"
#include "runnel/view.hpp"

#pragma GCC visibility push(hidden)

namespace runnel::detail {

#ifdef RUNNEL_GPU_COMPILER
/// A block runs one team, and goes on to another only if there are more than a grid can have.
template <class Domain, class Body>
__global__ void team_kernel(const RUNNEL_GRID_CONSTANT Domain domain,
                            const RUNNEL_GRID_CONSTANT Body body, const KernelHeader header) {
  if (!begin_kernel(header, domain, body)) return;
  extern __shared__ __align__(shared_alignment) std::byte team_memory[];
  const TeamSeat seat{team_memory, domain.shared_bytes, static_cast<int>(threadIdx.x),
                      static_cast<int>(blockDim.x), nullptr};
  const Index count = header.count;
#pragma unroll 1
  for (Index index = block_rank(); index < count; index += block_count()) {
    if (index != block_rank()) __syncthreads();  // The last team has left the shared memory.
    const Team team(seat, index, count);
    body(team);
  }
}
#endif

template <OfTeams Domain, class Body>
struct LoopPayload<Domain, Body> {
  static_assert(BodyFor<Body, const Team&>,
                "parallel_for: the body must be const and take a const Team&");

  struct Parts {
    const Domain& domain;
    const Body& body;
  };
  static constexpr bool has_kernel = check_lambdas<Body>();
  static constexpr bool has_host_code = has_kernel && !is_device_only<Body>;
  static constexpr std::size_t reduced_bytes = 0;

  explicit LoopPayload(const Parts& parts) : domain(parts.domain), body(copy_body(parts.body)) {}

  void run(Index count, void* /*result*/) const {
    const Run all{body, count};
    run_teams(all.count, domain.shared_bytes, &run_seat, &all);
  }
#ifdef RUNNEL_GPU_COMPILER
  static auto kernel() { return &team_kernel<Domain, Body>; }
  void** list_arguments(void** list) { return list_addresses(list, domain, body); }
#endif

  Domain domain;
  Body body;

 private:
  struct Run {
    const Body& body;
    Index count;
  };

  static void run_seat(const void* context, const TeamSeat& seat, Index first, Index past) {
    const Run& all = *static_cast<const Run*>(context);
    const InLoop<Body> held(all.body);
    const Body& own = held.body;
    for (Index index = first; index < past; ++index) {
      const Team team(seat, index, all.count);
      own(team);
    }
  }
};

template <OfTeams Domain, class Body>
inline constexpr bool runs_teams<LoopPayload<Domain, Body>> = true;

/// The first half of a reduction over teams.
template <class T, class Body>
struct KeepTeamValue {
  RUNNEL_FN void operator()(const Team& team) const {
    const T value = widen_to<T>(body(team));
    if (team.rank() == 0) values[team.index()] = value;
  }
  View<T> values;
  Body body;
};

template <class T, class Body>
inline constexpr bool is_device_only<KeepTeamValue<T, Body>> = is_device_only<Body>;
template <class T, class Body>
inline constexpr bool is_host_lambda<KeepTeamValue<T, Body>> = is_host_lambda<Body>;

}  // namespace runnel::detail

#pragma GCC visibility pop
