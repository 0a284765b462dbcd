#include "halo/groups.hpp"

#include <algorithm>
#include <limits>
#include <string>

#include "runnel/error.hpp"

namespace runnel::detail {
namespace {

// These bodies write a part of an array through a view of all of it, since a slice for each piece
// would leave the array cut into as many ranges.

struct AppendValues {
  RUNNEL_FN void operator()(Index i) const { to[at + i] = from.size() == 0 ? first + i : from[i]; }

  View<Index> to;
  Index at;
  View<const Index> from;  ///< If empty, the values count from `first`.
  Index first;
};

/// Appends the offsets of some rows, of which the first begins at `first_entry`.
struct AppendOffsets {
  RUNNEL_FN void operator()(Index i) const { to[at + i] = first_entry + (from[i] - from[0]); }

  View<Index> to;
  Index at;
  View<const Index> from;
  Index first_entry;
};

/// Turns a piece's local indices, or its row numbers, into those of its group.
struct Renumbering {
  RUNNEL_FN LocalIndex operator()(Index index) const {
    if (index < 0) return -1;
    return static_cast<LocalIndex>(index < owned_count ? first_owned + index
                                                       : first_ghost + (index - owned_count));
  }

  Index owned_count, first_owned, first_ghost;
};

struct AppendIndices {
  RUNNEL_FN void operator()(Index i) const { to[at + i] = renumber(from[i]); }

  View<LocalIndex> to;
  Index at;
  View<const LocalIndex> from;
  Renumbering renumber;
};

struct OwnerOfGhost {
  RUNNEL_FN LocalIndex operator()(Index ghost) const {
    return sent[cells.size() == 0 ? first_cell + ghost : cells[ghost]];
  }

  View<const LocalIndex> sent;
  View<const Index> cells;
  Index first_cell;
};

/// Makes the group of one site. The lists of a lone piece serve as they are.
class SiteJoiner {
 public:
  SiteJoiner(std::span<const HaloPiece> pieces, const Routes& routes, Index site,
             std::string_view name)
      : pieces_(pieces),
        routes_(routes),
        site_(site),
        builder_(routes.sites[site].queue.device(), name, {}),
        group_{.queue = routes.sites[site].queue} {
    number_pieces();
  }

  void add_to(Groups& groups) {
    join_rows();
    Routes& joined = groups.routes;
    joined.parties.push_back(
        {group_.queue, site_, group_.owned_count, group_.local_count,
         join_indices([&](Index k) { return pieces_[k].sends.indices; }, group_.first_owned)});
    join_route(routes_.to_ghosts, joined.to_ghosts);
    join_route(routes_.to_owners, joined.to_owners);
    joined.sums.push_back(
        {join_indices([&](Index k) { return routes_.sums[k].targets; }, group_.first_owned),
         join_offsets([&](Index k) { return routes_.sums[k].starts; },
                      [&](Index k) { return routes_.to_owners.taken[k].run.length; })});
    if (routes_.sites.size() == 1 && !routes_.has_messages()) {
      const CellList& taken = joined.to_ghosts.taken.back();
      joined.owners = builder_.tabulate<LocalIndex>(
          taken.run.length,
          OwnerOfGhost{joined.parties.back().sent.read(), taken.listed.read(), taken.run.first});
    }
    builder_.finish();
    groups.list.push_back(group_);
  }

 private:
  [[nodiscard]] bool is_lone() const { return group_.pieces.size() == 1; }

  template <class Count>
  [[nodiscard]] std::vector<Index> starts(Index first, const Count& count_of) const {
    std::vector<Index> found = {first};
    for (const Index k : group_.pieces) found.push_back(found.back() + count_of(k));
    return found;
  }

  void number_pieces() {
    for (Index k = 0; k < std::ssize(pieces_); ++k) {
      if (routes_.parties[k].site == site_) group_.pieces.push_back(k);
    }
    group_.first_owned = starts(0, [&](Index k) { return pieces_[k].owned_count; });
    group_.owned_count = group_.first_owned.back();
    group_.first_ghost = starts(group_.owned_count, [&](Index k) {
      return pieces_[k].local_count - pieces_[k].owned_count;
    });
    group_.local_count = group_.first_ghost.back();
    group_.first_row = starts(0, [&](Index k) { return pieces_[k].offsets.size() - 1; });
    group_.row_count = group_.first_row.back();
    if (std::max(group_.local_count, group_.row_count) > std::numeric_limits<LocalIndex>::max()) {
      throw Error(ErrorCode::invalid_argument,
                  "HaloPlan::groups of '" + builder_.name() + "': the pieces on " +
                      group_.queue.device().id() + " have " + std::to_string(group_.local_count) +
                      " points and ghosts and " + std::to_string(group_.row_count) +
                      " rows, too many for 32-bit indices; use more devices or ranks");
    }
  }

  void join_rows() {
    group_.points = join_points();
    group_.offsets = join_offsets([&](Index k) { return pieces_[k].offsets; },
                                  [&](Index k) { return pieces_[k].indices.size(); });
    group_.indices = join_indices([&](Index k) { return pieces_[k].indices; }, group_.first_owned);
    group_.interior_rows =
        join_indices([&](Index k) { return pieces_[k].interior_rows; }, group_.first_row);
    group_.boundary_rows =
        join_indices([&](Index k) { return pieces_[k].boundary_rows; }, group_.first_row);
  }

  [[nodiscard]] Array<Index> join_points() const {
    if (is_lone()) return pieces_[group_.pieces[0]].points;
    Array<Index> joined(group_.local_count, builder_.name());
    const auto append = [&](Index at, const Array<Index>& points) {
      builder_.for_each(points.size(), AppendValues{joined.write(), at, points.read(), 0});
    };
    for (std::size_t j = 0; j < group_.pieces.size(); ++j) {
      const HaloPiece& piece = pieces_[group_.pieces[j]];
      append(group_.first_owned[j], piece.points.slice(0, piece.owned_count));
      append(group_.first_ghost[j], piece.points.slice(piece.owned_count, piece.local_count));
    }
    return joined;
  }

  /// `first` is the group's `first_owned` for local indices, and its `first_row` for row numbers.
  template <class Part>
  [[nodiscard]] Array<LocalIndex> join_indices(const Part& part_of,
                                               const std::vector<Index>& first) const {
    if (is_lone()) return part_of(group_.pieces[0]);
    const std::vector<Index> at = starts(0, [&](Index k) { return part_of(k).size(); });
    Array<LocalIndex> joined(at.back(), builder_.name());
    for (std::size_t j = 0; j < group_.pieces.size(); ++j) {
      const Array<LocalIndex> part = part_of(group_.pieces[j]);
      const Renumbering renumber{first[j + 1] - first[j], first[j], group_.first_ghost[j]};
      builder_.for_each(part.size(), AppendIndices{joined.write(), at[j], part.read(), renumber});
    }
    return joined;
  }

  template <class Part, class Entries>
  [[nodiscard]] Array<Index> join_offsets(const Part& part_of, const Entries& entries_of) const {
    if (is_lone()) return part_of(group_.pieces[0]);
    const std::vector<Index> at = starts(0, [&](Index k) { return part_of(k).size() - 1; });
    const std::vector<Index> first_entry = starts(0, entries_of);
    Array<Index> joined(at.back() + 1, builder_.name());
    for (std::size_t j = 0; j < group_.pieces.size(); ++j) {
      const Array<Index> part = part_of(group_.pieces[j]);
      builder_.for_each(part.size(),
                        AppendOffsets{joined.write(), at[j], part.read(), first_entry[j]});
    }
    return joined;
  }

  [[nodiscard]] CellList join_cells(const std::vector<CellList>& lists) const {
    if (is_lone()) return lists[group_.pieces[0]];
    CellList joined{};
    bool is_one_run = true;
    for (const Index k : group_.pieces) {
      const Stretch& run = lists[k].run;
      if (run.length == 0) continue;
      if (joined.run.length == 0) joined.run.first = run.first;
      is_one_run &=
          lists[k].listed.size() == 0 && run.first == joined.run.first + joined.run.length;
      joined.run.length += run.length;
    }
    if (is_one_run) return joined;

    joined.listed = Array<Index>(joined.run.length, builder_.name());
    Index at = 0;
    for (const Index k : group_.pieces) {
      const auto& [run, listed] = lists[k];
      builder_.for_each(run.length,
                        AppendValues{joined.listed.write(), at, listed.read(), run.first});
      at += run.length;
    }
    return joined;
  }

  void join_route(const Route& by_piece, Route& joined) const {
    joined.given.push_back({0, by_piece.cells_packed[site_]});
    joined.put.push_back(join_cells(by_piece.put));
    joined.taken.push_back(join_cells(by_piece.taken));
  }

  std::span<const HaloPiece> pieces_;
  const Routes& routes_;
  Index site_;
  Builder builder_;
  HaloGroup group_;
};

Route without_parties(const Route& route) {
  return {.links = route.links,
          .cells_packed = route.cells_packed,
          .cells_used = route.cells_used,
          .message_layout = route.message_layout};
}

}  // namespace

Groups group_pieces(std::span<const HaloPiece> pieces, const Routes& routes,
                    std::string_view name) {
  Groups groups{.routes = {.sites = routes.sites,
                           .cell_words = routes.cell_words,
                           .to_ghosts = without_parties(routes.to_ghosts),
                           .to_owners = without_parties(routes.to_owners)}};
  for (Index site = 0; site < std::ssize(routes.sites); ++site) {
    SiteJoiner(pieces, routes, site, name).add_to(groups);
  }
  return groups;
}

}  // namespace runnel::detail
