#include <algorithm>
#include <limits>
#include <utility>

#include "core/errors.hpp"
#include "halo/connectivity.hpp"
#include "halo/halo_state.hpp"
#include "runnel/halo.hpp"
#include "runnel/partitioning.hpp"
#include "runnel/set_operations.hpp"

namespace runnel {
namespace detail {
namespace {

constexpr std::size_t most_bytes_per_point = 1 << 24;

template <class... Values>
[[noreturn]] void refuse(fmt::format_string<Values...> format, Values&&... values) {
  throw Error(ErrorCode::invalid_argument,
              "HaloPlan: " + fmt::format(format, std::forward<Values>(values)...));
}

void check_arguments(const Partition<>& owned, const Partition<>& sources,
                     const HaloOptions& options) {
  if (sources.size() != owned.size()) {
    refuse("there are {} pieces but {} sources; give one for each", owned.size(), sources.size());
  }
  if (options.queues.size() > 1 && std::ssize(options.queues) != owned.size()) {
    refuse("there are {} pieces but {} queues; give one for all, or one for each", owned.size(),
           options.queues.size());
  }
  if (options.bytes_per_point > most_bytes_per_point) {
    refuse("bytes_per_point is {}, above the limit of {}", options.bytes_per_point,
           most_bytes_per_point);
  }
}

void check_counts(const std::vector<Index>& offsets, const char* what) {
  for (std::size_t piece = 0; piece + 1 < offsets.size(); ++piece) {
    const Index count = offsets[piece + 1] - offsets[piece];
    if (count > std::numeric_limits<LocalIndex>::max()) {
      refuse("piece {} has {} {}, too many for 32-bit indices; use more pieces", piece, count,
             what);
    }
  }
}

std::shared_ptr<HaloState> build(const Partition<>& owned, const Relation<>& relation,
                                 const Partition<>& sources, const HaloOptions& options) {
  const std::vector<Queue> queues = options.queues.empty() ? std::vector{Queue()} : options.queues;
  Builder builder(queues.front().device(), options.name, options.scratch);
  const PartitionOptions where = builder.options();

  check_counts(owned.offsets(), "points");
  check_counts(sources.offsets(), "rows");
  const IndexSpace<> all = union_of(owned, where);
  if (all.volume() != owned.offsets().back()) {
    refuse("the pieces overlap, but a point can have only one owner; see make_disjoint()");
  }
  const Partition<> ghosts = image_minus(relation, sources, all, owned, where);
  const Partition<> shared = intersect(owned, union_of(ghosts, where), where);

  const Numbering numbering(builder, all, owned, ghosts);
  check_counts(numbering.local.host, "points and ghosts");
  const Connectivity connectivity = rewrite(builder, relation, sources, numbering);
  const Partition<> boundary = builder.sets_of(connectivity.boundary_points,
                                               connectivity.boundaries, union_of(sources, where));
  const Partition<> interior = subtract(sources, boundary, where);
  const Array<Index> points = numbering.local_points(builder);

  std::vector<HaloPiece> pieces;
  pieces.reserve(owned.size());
  for (Index k = 0; k < owned.size(); ++k) {
    const Queue& queue = queues[queues.size() == 1 ? 0 : k];
    pieces.push_back({.id = k,
                      .queue = queue,
                      .owned = owned[k],
                      .ghosts = ghosts[k],
                      .shared = shared[k],
                      .interior = interior[k],
                      .boundary = boundary[k],
                      .owned_count = numbering.owned.count(k),
                      .local_count = numbering.local.count(k),
                      .points = builder.placed(numbering.local.part(points, k), queue.device())});
    connectivity.describe(builder, pieces.back());
  }
  const Neighbors neighbors(builder, numbering);
  neighbors.describe(builder, numbering, pieces);

  Routes routes = plan_routes(builder, numbering, neighbors, shared, pieces,
                              words_for(options.bytes_per_point));
  builder.finish();
  interior.ready().wait();
  return std::make_shared<HaloState>(builder.name(), std::move(pieces), std::move(routes),
                                     ghosts.report());
}

Event exchange(const std::shared_ptr<HaloState>& state, Direction direction,
               std::span<const HaloArrays> arrays, const LaunchOptions& options) {
  if (state) return state->exchange(direction, arrays, options);
  return HaloState("halo plan", {}, {}, {}).exchange(direction, arrays, options);
}

}  // namespace
}  // namespace detail

HaloPlan::HaloPlan(const Partition<>& owned, const Relation<>& relation, const HaloOptions& options)
    : HaloPlan(owned, relation, owned, options) {}

HaloPlan::HaloPlan(const Partition<>& owned, const Relation<>& relation, const Partition<>& sources,
                   const HaloOptions& options) {
  detail::check_arguments(owned, sources, options);
  if (owned.size() > 0) state_ = detail::build(owned, relation, sources, options);
}

std::span<const HaloPiece> HaloPlan::pieces() const {
  return state_ ? state_->pieces() : std::span<const HaloPiece>();
}

PartitionReport HaloPlan::report() const {
  return state_ ? state_->report() : Partition<>().report();
}

Event HaloPlan::update(std::span<const HaloArrays> arrays, const LaunchOptions& options) const {
  return detail::exchange(state_, detail::Direction::to_ghosts, arrays, options);
}

Event HaloPlan::accumulate(std::span<const HaloArrays> arrays, const LaunchOptions& options) const {
  return detail::exchange(state_, detail::Direction::to_owners, arrays, options);
}

}  // namespace runnel
