// Finds the pieces of other ranks that a rank's pieces exchange with.
//
// A rank learns from the directory who owns the points that it reaches. It then asks those owners,
// piece by piece, and they answer likewise. No rank hears of points beyond its home, its pieces and
// their ghosts.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "mpi/directory.hpp"
#include "mpi/halo_transport.hpp"
#include "mpi/signatures.hpp"
#include "runnel/mpi/halo.hpp"
#include "runnel/partitioning.hpp"
#include "runnel/set_operations.hpp"

namespace runnel {
namespace detail {
namespace {

/// What each rank tells all others: its number of pieces, the range of its points, and its options.
struct PlanMetadata {
  Index pieces, layers;
  Box<> range;
  std::size_t bytes_per_point;
};

/// All ranks must agree on the layers. bytes_per_point decides which arrays share a round, so all
/// ranks with pieces must agree on that.
void require_same_options(const std::vector<Bytes>& metadata) {
  const auto entry = [&](int rank) { return values_of<PlanMetadata>(metadata[rank]).front(); };
  const auto describe = [&](int rank) {
    return fmt::format(
        "mpi::make_halo_plan with a bytes_per_point of {}{}", entry(rank).bytes_per_point,
        entry(rank).layers == 1 ? "" : fmt::format(" and {} layers", entry(rank).layers));
  };
  for (int rank = 0, first = -1; rank < std::ssize(metadata); ++rank) {
    if (entry(rank).layers != entry(0).layers)
      throw mismatch_error(0, describe(0), rank, describe(rank));
    if (entry(rank).pieces == 0) continue;
    if (first < 0) first = rank;
    if (entry(rank).bytes_per_point == entry(first).bytes_per_point) continue;
    throw mismatch_error(first, describe(first), rank, describe(rank));
  }
}

class Planner {
 public:
  Planner(const mpi::Communicator& ranks, const Partition<>& owned, const Relation<>& relation,
          const Partition<>& sources, const HaloOptions& options)
      : ranks_(ranks), owned_(owned), relation_(relation), sources_(sources), options_(options) {}

  HaloPlan plan() {
    const BlockingCall call(ranks_, "mpi::make_halo_plan");
    gather_metadata();
    RemoteContext context{.transport = make_halo_transport(ranks_)};
    together(ranks_, [&] {
      if (owned_.size() == 0) return;
      reached_ = image_minus(relation_, sources_, IndexSpace<>(range_), owned_, where_);
    });
    const Directory directory(ranks_, range_, where_, "make_halo_plan");
    Partition<> outermost = reached_;
    for (int layer = 1; layer < options_.layers; ++layer)
      outermost = add_layer(directory, outermost);
    const LabelledSets requests = send_to_owners(directory, reached_);
    const LabelledSets answers = deliver_sets(
        ranks_, [&] { return share_out(owned_, directory.unite_by_sender(requests)); });

    std::map<Index, RemotePiece> remote;
    const auto piece_of = [&](const LabelledSet& each) -> RemotePiece& {
      return remote.try_emplace(each.label, RemotePiece{each.label, each.rank}).first->second;
    };
    HaloPlan plan;
    together(ranks_, [&] {
      for (const LabelledSet& each : requests) piece_of(each).ghosts = each.set;
      for (const LabelledSet& each : answers) piece_of(each).owned = each.set;
      for (const auto& [id, piece] : remote) context.pieces.push_back(piece);
      context.first_id = first_id_;
      plan = plan_among(context, owned_, relation_, sources_, reached_, options_);
    });
    return plan;
  }

 private:
  void gather_metadata() {
    PlanMetadata own{};
    together(ranks_, [&] {
      where_ = building_options(options_);
      mine_ = check_plan(owned_, sources_, options_);
      require_rows(relation_, sources_, where_);
      own = {owned_.size(), options_.layers, mine_.bounds(), options_.bytes_per_point};
    });
    const std::vector<Bytes> all = gather_all(ranks_, std::as_bytes(std::span(&own, 1)));
    require_same_options(all);
    for (int rank = 0; rank < ranks_.size(); ++rank) {
      const PlanMetadata each = values_of<PlanMetadata>(all[rank]).front();
      if (rank < ranks_.rank()) first_id_ += each.pieces;
      range_ = hull_of(range_, each.range);
    }
  }

  /// Sends each other rank the part of each of `pieces` that it owns.
  [[nodiscard]] LabelledSets send_to_owners(const Directory& directory,
                                            const Partition<>& pieces) const {
    IndexSpace<> wanted;
    together(ranks_, [&] { wanted = union_of(pieces, where_); });
    const SetsByRank owners = directory.find_holders(mine_, wanted);
    return deliver_sets(ranks_, [&] { return share_out(pieces, owners); });
  }

  /// For each rank, the part of each of `pieces` that lies in that rank's set.
  [[nodiscard]] LabelledSets share_out(const Partition<>& pieces, const SetsByRank& by_rank) const {
    LabelledSets parts;
    for (const auto& entry : by_rank) {
      for_each_filled(intersect(pieces, entry.second, where_),
                      [&](Index k, const IndexSpace<>& set) {
                        parts.push_back({entry.first, first_id_ + k, set});
                      });
    }
    return parts;
  }

  /// Adds what the outermost layer reaches, and returns that. Only a point's owner is sure to have
  /// its row, so each takes the image of its part.
  Partition<> add_layer(const Directory& directory, const Partition<>& outermost) {
    const LabelledSets requests = send_to_owners(directory, outermost);
    const LabelledSets answers = deliver_sets(ranks_, [&] {
      LabelledSets images;
      if (requests.empty()) return images;
      for_each_filled(image(relation_, sets_of(requests), IndexSpace<>(range_), where_),
                      [&](Index k, const IndexSpace<>& set) {
                        images.push_back({requests[k].rank, requests[k].label, set});
                      });
      return images;
    });
    Partition<> layer;
    together(ranks_, [&] {
      if (owned_.size() == 0) return;
      const Partition<> local =
          image(relation_, intersect(outermost, mine_, where_), IndexSpace<>(range_), where_);
      std::vector<IndexSpace<>> sets(local.begin(), local.end());
      for (const LabelledSet& each : answers) {
        IndexSpace<>& set = sets[each.label - first_id_];
        set = unite(set, each.set, where_);
      }
      layer = subtract(subtract(Partition<>(sets), owned_, where_), reached_, where_);
      reached_ = unite(reached_, layer, where_);
    });
    return layer;
  }

  const mpi::Communicator& ranks_;
  const Partition<>& owned_;
  const Relation<>& relation_;
  const Partition<>& sources_;
  const HaloOptions& options_;

  PartitionOptions where_;
  IndexSpace<> mine_;
  Index first_id_ = 0;
  Box<> range_{0, 0};    ///< Holds the points of all ranks.
  Partition<> reached_;  ///< What each piece reaches in the range, outside itself.
};

}  // namespace
}  // namespace detail

HaloPlan mpi::make_halo_plan(const Communicator& ranks, const Partition<>& owned,
                             const Relation<>& relation, const HaloOptions& options) {
  return make_halo_plan(ranks, owned, relation, owned, options);
}

HaloPlan mpi::make_halo_plan(const Communicator& ranks, const Partition<>& owned,
                             const Relation<>& relation, const Partition<>& sources,
                             const HaloOptions& options) {
  return detail::Planner(ranks, owned, relation, sources, options).plan();
}

}  // namespace runnel
