#pragma once

#include "halo/numbering.hpp"
#include "runnel/relation.hpp"

namespace runnel::detail {

/// The relation in each piece's local numbering, and which rows reach ghosts.
struct Connectivity {
  /// Fills in a piece's offsets, indices and lists of rows.
  void describe(Builder& builder, HaloPiece& piece) const;

  Offsets rows, entries, boundaries;
  Array<Index> local_offsets;  ///< Each piece has one more than it has rows.
  Array<LocalIndex> indices, interior_rows, boundary_rows;
  Array<Index> boundary_points;
};

Connectivity rewrite(const Builder& builder, const Relation<>& relation, const Partition<>& sources,
                     const Numbering& numbering);

}  // namespace runnel::detail
