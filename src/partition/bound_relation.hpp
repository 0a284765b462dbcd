// The part of a relation that one job reads, and the operations that read it.
#pragma once

#include <vector>

#include "index/sets.hpp"
#include "partition/workspace.hpp"
#include "runnel/detail/raw_relation.hpp"

namespace runnel::detail {

/// A job holds this by value, which binds its views. An affine map has one piece, with no values.
struct BoundRelation {
  struct Piece {
    RawView values;
    Region layout;
    RawSets domain;
  };

  RelationKind kind;
  IntegerType index_type, offset_type;
  Count per_row;
  AffineMap map;
  RawView columns;
  std::vector<Piece> pieces;

  /// Whether no point is related to more than one.
  [[nodiscard]] bool single_valued() const {
    return kind != RelationKind::ranges && kind != RelationKind::csr && per_row == 1;
  }
  /// The slots of every point, or 0 if they have to be counted.
  [[nodiscard]] Count width() const {
    return kind == RelationKind::ranges || kind == RelationKind::csr ? 0 : per_row;
  }

  /// Throws `invalid_argument` for CSR offsets that are not valid.
  void validate(Workspace& work) const;
  /// The part of `sets` that a piece covers.
  Sets covered(Workspace& work, const Piece& piece, const Sets& sets) const;

  /// Calls `visit(reader)` with the quickest reader for the keys of the table `sources`. What it
  /// reads is clipped to `clip`, and numbered in `target`.
  template <class Visit>
  void with_reader(const Piece& piece, const Sets& sources, int target_dimensions,
                   const Frame& target, const Region& clip, const Visit& visit) const {
    const Frame& source = sources.table->frame();
    const Frame layout = frame_of(piece.layout);
    const Integers own{piece.values.data, kind == RelationKind::csr ? offset_type : index_type};
    const Index low = clip.begin[max_axes - 1];
    const Count span = extent(clip, max_axes - 1);
    const Key first_key = source.key(piece.layout.begin);
    if (kind == RelationKind::csr) {
      visit(IndexReader{{columns.data, index_type}, own, 0, first_key, low, span});
    } else if (kind == RelationKind::indices && (sources.dimensions == 1 || source == layout)) {
      visit(IndexReader{own, {}, per_row, first_key, low, span});
    } else {
      visit(BoxReader{kind, target_dimensions, own, source, layout, target, clip, map});
    }
  }
};

Sets compute_image(Workspace& work, const BoundRelation& relation, const Sets& sources,
                   const Sets& within);
Sets compute_preimage(Workspace& work, const BoundRelation& relation, const Sets& targets,
                      const Sets& within);
Sets compute_by_field(Workspace& work, const BoundRelation& colors, Count pieces,
                      const Sets& space);

}  // namespace runnel::detail
