// A point's position is its place among the owned points of all pieces, laid end to end. Ascending
// positions are ordered by owner and then by point, which is the order of a piece's ghosts. A slot
// is a place among the ghosts of all pieces, laid out likewise.
#pragma once

#include "halo/builder.hpp"
#include "runnel/halo.hpp"

namespace runnel::detail {

/// Finds positions, in a body.
struct Positions {
  /// -1 for a point that nobody owns.
  [[nodiscard]] RUNNEL_FN Index of(Index point) const {
    const Index rank = all.rank(point);
    return rank < 0 ? -1 : by_rank[rank];
  }

  SetView<> all;
  View<const Index> by_rank;
};

struct Numbering {
  /// `all` is the union of `owners`, whose pieces must be disjoint.
  Numbering(const Builder& builder, const IndexSpace<>& all, const Partition<>& owners,
            const Partition<>& ghosts);

  [[nodiscard]] Array<Index> positions_of(const Builder& builder, const Array<Index>& points) const;
  /// The local index that each position has in the piece that owns it.
  [[nodiscard]] Array<LocalIndex> owners_indices(const Builder& builder,
                                                 const Array<Index>& owned_positions) const;
  /// The point of each local index of each piece.
  [[nodiscard]] Array<Index> local_points(const Builder& builder) const;
  /// The local index of each slot.
  [[nodiscard]] Array<LocalIndex> slot_indices(const Builder& builder) const;

  Offsets owned, slots, local;
  Array<Index> owned_points;  ///< By position.
  Positions positions;
  Array<Index> slot_positions;
};

}  // namespace runnel::detail
