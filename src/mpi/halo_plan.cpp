// Finds the pieces of other ranks that a rank's pieces exchange with.
//
// The range of all points is cut into a home for each rank. Every rank tells the homes which of
// their points it owns and which it wants, and they tell it who owns those. It then asks those
// owners, piece by piece, and they answer likewise. No rank hears of points beyond its home, its
// pieces and their ghosts.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "mpi/halo_transport.hpp"
#include "mpi/labelled_sets.hpp"
#include "mpi/signatures.hpp"
#include "runnel/mpi/halo.hpp"
#include "runnel/partitioning.hpp"
#include "runnel/set_operations.hpp"

namespace runnel {
namespace detail {
namespace {

using LabelledSets = std::vector<LabelledSet>;

/// What each rank tells all others: its number of pieces, the range of its points, and its options.
struct PlanMetadata {
  Index pieces, begin, end;
  std::size_t bytes_per_point;
};

/// bytes_per_point decides which arrays share a round, so all ranks with pieces must agree on it.
void require_same_bytes_per_point(const std::vector<Bytes>& metadata) {
  const auto entry = [&](int rank) { return values_of<PlanMetadata>(metadata[rank]).front(); };
  const auto describe = [&](int rank) {
    return fmt::format("mpi::make_halo_plan with a bytes_per_point of {}",
                       entry(rank).bytes_per_point);
  };
  for (int rank = 0, first = -1; rank < std::ssize(metadata); ++rank) {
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
    const LabelledSets at_home = deliver_sets(ranks_, [&] { return tell_homes(); });
    const LabelledSets owners = deliver_sets(ranks_, [&] { return name_owners(at_home); });
    const LabelledSets requests = deliver_sets(ranks_, [&] { return ask_owners(owners); });
    const LabelledSets answers = deliver_sets(ranks_, [&] { return answer(requests); });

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
  enum Role : Index { owns, wants };

  void gather_metadata() {
    PlanMetadata own{};
    together(ranks_, [&] {
      where_ = building_options(options_);
      mine_ = check_plan(owned_, sources_, options_);
      require_rows(relation_, sources_, where_);
      own = {owned_.size(), mine_.bounds().begin, mine_.bounds().end, options_.bytes_per_point};
    });
    const std::vector<Bytes> all = gather_all(ranks_, std::as_bytes(std::span(&own, 1)));
    require_same_bytes_per_point(all);
    for (int rank = 0; rank < ranks_.size(); ++rank) {
      const PlanMetadata each = values_of<PlanMetadata>(all[rank]).front();
      if (rank < ranks_.rank()) first_id_ += each.pieces;
      if (each.begin == each.end) continue;
      range_ = range_.begin == range_.end
                   ? Box<>(each.begin, each.end)
                   : Box<>(std::min(range_.begin, each.begin), std::max(range_.end, each.end));
    }
  }

  /// Calls visit(k, piece) for each piece that has points.
  template <class Visit>
  static void for_each_filled(const Partition<>& partition, const Visit& visit) {
    const std::vector<Index> volumes = partition.volumes();
    for (Index k = 0; k < partition.size(); ++k) {
      if (volumes[k] > 0) visit(k, partition[k]);
    }
  }

  /// The union of the sets that have the same key, by key.
  template <class Key>
  [[nodiscard]] std::map<Key, IndexSpace<>> unite_by(const LabelledSets& sets,
                                                     Key LabelledSet::*key) const {
    std::map<Key, std::vector<IndexSpace<>>> groups;
    for (const LabelledSet& each : sets) groups[each.*key].push_back(each.set);
    std::map<Key, IndexSpace<>> unions;
    for (const auto& [value, group] : groups) {
      unions[value] = group.size() == 1 ? group.front() : union_of(Partition<>(group), where_);
    }
    return unions;
  }

  LabelledSets tell_homes() {
    if (owned_.size() == 0) return {};
    const IndexSpace<> range = range_;
    reached_ = image_minus(relation_, sources_, range, owned_, where_);
    const IndexSpace<> wanted = subtract(union_of(reached_, where_), mine_, where_);
    const Partition<> homes = partition_equally(range, ranks_.size(), where_);
    LabelledSets told;
    for (const Role role : {owns, wants}) {
      for_each_filled(intersect(homes, role == owns ? mine_ : wanted, where_),
                      [&](Index home, const IndexSpace<>& set) {
                        told.push_back({static_cast<int>(home), role, set});
                      });
    }
    return told;
  }

  [[nodiscard]] LabelledSets name_owners(const LabelledSets& at_home) const {
    std::vector<IndexSpace<>> owned_sets;
    std::vector<int> owner_ranks;
    for (const LabelledSet& each : at_home) {
      if (each.label != owns) continue;
      owned_sets.push_back(each.set);
      owner_ranks.push_back(each.rank);
    }
    if (owned_sets.empty()) return {};
    const Partition<> directory(owned_sets);
    if (union_of(directory, where_).volume() != directory.offsets().back()) {
      throw Error(ErrorCode::invalid_argument,
                  "make_halo_plan: pieces of different ranks overlap, but a point can have only "
                  "one owner");
    }
    LabelledSets named;
    for (const LabelledSet& each : at_home) {
      if (each.label != wants) continue;
      for_each_filled(intersect(directory, each.set, where_),
                      [&](Index k, const IndexSpace<>& set) {
                        named.push_back({each.rank, owner_ranks[k], set});
                      });
    }
    return named;
  }

  /// For each rank, the part of each of `pieces` that lies in that rank's set.
  template <class Rank>
  [[nodiscard]] LabelledSets share_out(const Partition<>& pieces,
                                       const std::map<Rank, IndexSpace<>>& by_rank) const {
    LabelledSets parts;
    for (const auto& entry : by_rank) {
      for_each_filled(intersect(pieces, entry.second, where_),
                      [&](Index k, const IndexSpace<>& set) {
                        parts.push_back({static_cast<int>(entry.first), first_id_ + k, set});
                      });
    }
    return parts;
  }

  [[nodiscard]] LabelledSets ask_owners(const LabelledSets& owners) const {
    return share_out(reached_, unite_by(owners, &LabelledSet::label));
  }
  [[nodiscard]] LabelledSets answer(const LabelledSets& requests) const {
    return share_out(owned_, unite_by(requests, &LabelledSet::rank));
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
