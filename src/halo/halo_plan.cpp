#include <limits>
#include <numeric>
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
constexpr int most_layers = 100;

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
  if (options.layers < 1 || options.layers > most_layers) {
    refuse("there are {} layers; give from 1 to {}", options.layers, most_layers);
  }
  if (options.layers > 1 && &sources != &owned) {
    refuse("there are {} layers, but a relation from other sources has only one step",
           options.layers);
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

std::vector<Queue> queues_of(const HaloOptions& options) {
  return options.queues.empty() ? std::vector{Queue()} : options.queues;
}

PieceTable piece_table_of(const RemoteContext& context, Index count) {
  PieceTable table{.first = 0, .count = count};
  for (const RemotePiece& remote : context.pieces) {
    table.ids.push_back(remote.id);
    table.ranks.push_back(remote.rank);
    if (remote.id < context.first_id) ++table.first;
  }
  const auto own = table.ids.insert(table.ids.begin() + table.first, count, 0);
  std::iota(own, own + count, context.first_id);
  table.ranks.insert(table.ranks.begin() + table.first, count, -1);
  return table;
}

/// A set for each piece in the table: `own` for the local pieces, and `member` of each remote one.
/// With a null `member`, remote pieces get empty sets.
Partition<> with_remote_sets(const Partition<>& own, const RemoteContext& context,
                             const PieceTable& table, IndexSpace<> RemotePiece::*member) {
  if (context.pieces.empty()) return own;
  std::vector<IndexSpace<>> sets;
  sets.reserve(table.ids.size());
  for (const RemotePiece& remote : context.pieces) {
    sets.push_back(member == nullptr ? IndexSpace<>() : remote.*member);
  }
  sets.insert(sets.begin() + table.first, own.begin(), own.end());
  return Partition<>(sets);
}

/// The sets of every piece in a PieceTable. A remote piece is built like any other, with no
/// sources.
struct PlanSets {
  IndexSpace<> all;
  Partition<> owned, sources, ghosts;
  PartitionReport report;
};

std::shared_ptr<HaloState> build(const PlanSets& sets, const Relation<>& relation,
                                 const PieceTable& table, const std::vector<Queue>& queues,
                                 const HaloOptions& options,
                                 std::shared_ptr<HaloTransport> transport) {
  Builder builder(queues.front().device(), options.name, options.scratch);
  const PartitionOptions where = builder.options();
  const auto& [all, owned, sources, ghosts, report] = sets;
  const Partition<> shared = intersect(owned, union_of(ghosts, where), where);

  const Numbering numbering(builder, all, owned, ghosts);
  check_counts(numbering.local.host, "points and ghosts");
  const Connectivity connectivity = rewrite(builder, relation, sources, numbering);
  const Partition<> boundary = builder.sets_of(connectivity.boundary_points,
                                               connectivity.boundaries, union_of(sources, where));
  const Partition<> interior = subtract(sources, boundary, where);
  const Array<Index> points = numbering.local_points(builder);

  // For now a piece's id is its place in the table. The real ids are filled in below.
  std::vector<HaloPiece> pieces;
  pieces.reserve(table.count);
  for (Index k = table.first; table.is_here(k); ++k) {
    const Queue& queue = queues[queues.size() == 1 ? 0 : k - table.first];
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
  for (HaloPiece& piece : pieces) {
    piece.id = table.ids[piece.id];
    for (Index& neighbor : piece.sends.neighbors) neighbor = table.ids[neighbor];
    for (Index& neighbor : piece.receives.neighbors) neighbor = table.ids[neighbor];
  }

  Routes routes = plan_routes(builder, numbering, neighbors, shared, table, pieces,
                              words_for(options.bytes_per_point));
  builder.finish();
  interior.ready().wait();
  return std::make_shared<HaloState>(builder.name(), std::move(pieces), std::move(routes), report,
                                     std::move(transport));
}

Event exchange(const std::shared_ptr<HaloState>& state, Direction direction,
               std::span<const HaloArrays> arrays, const LaunchOptions& options,
               const HaloFold* fold = nullptr) {
  if (state) return state->exchange(direction, arrays, options, fold);
  return HaloState("halo plan", {}, {}, {}).exchange(direction, arrays, options, fold);
}

}  // namespace

PartitionOptions building_options(const HaloOptions& options) {
  return {.name = options.name.empty() ? "halo plan" : options.name,
          .device = options.queues.empty() ? default_device() : options.queues.front().device(),
          .scratch = options.scratch};
}

IndexSpace<> check_plan(const Partition<>& owned, const Partition<>& sources,
                        const HaloOptions& options) {
  check_arguments(owned, sources, options);
  if (owned.size() == 0) return {};
  check_counts(owned.offsets(), "points");
  check_counts(sources.offsets(), "rows");
  IndexSpace<> all = union_of(owned, building_options(options));
  if (all.volume() != owned.offsets().back()) {
    refuse("the pieces overlap, but a point can have only one owner; see make_disjoint()");
  }
  return all;
}

void require_rows(const Relation<>& relation, const Partition<>& sources,
                  const PartitionOptions& where) {
  const RawRelation& rows = FieldAccess::raw(relation);
  if (rows.kind == RelationKind::affine || sources.size() == 0) return;
  const std::vector<FieldPiece>& parts = rows.field.pieces;
  IndexSpace<> covered;
  if (!parts.empty()) covered = SetAccess::wrap<IndexSpace<>>(rows.field.covered);
  // A lone piece's domain has not been clipped to its layout.
  if (parts.size() == 1)
    covered = intersect(covered, IndexSpace<>(box_of<1>(parts[0].layout)), where);
  const IndexSpace<> missing = subtract(union_of(sources, where), covered, where);
  if (missing.volume() == 0) return;
  throw_error(ErrorCode::invalid_argument,
              "make_halo_plan: this rank's relation has no row for {} of its sources, the first of "
              "which is {}; give each rank the rows of all its sources, and place them with "
              "mpi::rows_from or a Field's layout",
              missing.volume(), missing.bounds().begin);
}

HaloPlan plan_among(const RemoteContext& context, const Partition<>& owned,
                    const Relation<>& relation, const Partition<>& sources,
                    const Partition<>& reached, const HaloOptions& options) {
  if (owned.size() == 0) return {};
  const PartitionOptions where = building_options(options);
  const PieceTable table = piece_table_of(context, owned.size());
  PlanSets sets{.owned = with_remote_sets(owned, context, table, &RemotePiece::owned),
                .sources = with_remote_sets(sources, context, table, nullptr),
                .report = reached.report()};
  sets.all = union_of(sets.owned, where);
  sets.ghosts =
      intersect(with_remote_sets(reached, context, table, &RemotePiece::ghosts), sets.all, where);
  return HaloState::wrap(
      build(sets, relation, table, queues_of(options), options, context.transport));
}

}  // namespace detail

HaloPlan::HaloPlan(const Partition<>& owned, const Relation<>& relation, const HaloOptions& options)
    : HaloPlan(owned, relation, owned, options) {}

HaloPlan::HaloPlan(const Partition<>& owned, const Relation<>& relation, const Partition<>& sources,
                   const HaloOptions& options) {
  const IndexSpace<> all = detail::check_plan(owned, sources, options);
  if (owned.size() == 0) return;
  const PartitionOptions where = detail::building_options(options);
  const Partition<> first_layer = image_minus(relation, sources, all, owned, where);
  Partition<> ghosts = first_layer, outermost = first_layer;
  for (int layer = 1; layer < options.layers; ++layer) {
    outermost = subtract(image_minus(relation, outermost, all, owned, where), ghosts, where);
    ghosts = unite(ghosts, outermost, where);
  }
  state_ = detail::build({all, owned, sources, ghosts, first_layer.report()}, relation,
                         detail::piece_table_of({}, owned.size()), detail::queues_of(options),
                         options, nullptr);
}

std::span<const HaloPiece> HaloPlan::pieces() const {
  return state_ ? state_->pieces() : std::span<const HaloPiece>();
}

std::span<const HaloGroup> HaloPlan::groups() const {
  return state_ ? state_->groups().list : std::span<const HaloGroup>();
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

Event HaloPlan::fold(const HaloArrays& arrays, const detail::HaloFold& how,
                     const LaunchOptions& options) const {
  return detail::exchange(state_, detail::Direction::to_owners, {&arrays, 1}, options, &how);
}

}  // namespace runnel
