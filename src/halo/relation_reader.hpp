// Reads the rows of a one-dimensional relation of any kind, in a body.
#pragma once

#include <cstdint>
#include <vector>

#include "halo/numbering.hpp"
#include "runnel/detail/raw_relation.hpp"

namespace runnel::detail {

/// An array of integers whose type is known only at run time.
struct IntegerReader {
  /// An unsigned value that is too large for an Index comes out negative.
  RUNNEL_FN Index operator[](Index i) const {
    switch (type.bytes) {
      case 1:
        return type.is_signed ? at<std::int8_t>(i) : at<std::uint8_t>(i);
      case 2:
        return type.is_signed ? at<std::int16_t>(i) : at<std::uint16_t>(i);
      case 4:
        return type.is_signed ? at<std::int32_t>(i) : at<std::uint32_t>(i);
      default:
        return at<std::int64_t>(i);
    }
  }

  template <class Integer>
  [[nodiscard]] RUNNEL_FN Index at(Index i) const {
    return static_cast<Index>(static_cast<const Integer*>(view.data)[i]);
  }

  RawView view;
  IntegerType type;
};

/// One piece of a relation's field. A point's row is a run of entries, each with a position.
struct RelationReader {
  [[nodiscard]] RUNNEL_FN bool covers(Index point) const {
    return kind == RelationKind::affine ||
           (layout.begin <= point && point < layout.end && domain.contains(point));
  }

  [[nodiscard]] RUNNEL_FN Stretch row(Index point) const {
    if (kind == RelationKind::affine) return {point, 1};
    const Index i = is_packed != 0 ? domain.rank(point) : point - layout.begin;
    if (kind == RelationKind::csr) {
      // Taking the image has already refused bad offsets, unless it had no need to look.
      const Index begin = field[i];
      const Index end = field[i + 1];
      return {begin, 0 <= begin && begin <= end && end <= columns.view.count ? end - begin : 0};
    }
    if (kind == RelationKind::ranges) {
      // The entries are the ranks of owned points, so a vast range costs only what it reaches.
      const Index count = owned_points.size();
      const Index begin = first_at_least(PointByRank{*this}, 0, count, field[2 * i]);
      return {begin, first_at_least(PointByRank{*this}, begin, count, field[2 * i + 1]) - begin};
    }
    return {i * per_row, per_row};
  }

  /// -1 for a point that nobody owns.
  [[nodiscard]] RUNNEL_FN Index position(Index entry) const {
    if (kind == RelationKind::ranges) return positions.by_rank[entry];
    if (kind == RelationKind::affine) {
      const __int128 point = static_cast<__int128>(factor) * entry + shift;
      return point == static_cast<Index>(point) ? positions.of(static_cast<Index>(point)) : -1;
    }
    const IntegerReader& points = kind == RelationKind::csr ? columns : field;
    const Index point = points[entry];
    return point < 0 && !points.type.is_signed ? -1 : positions.of(point);
  }

  struct PointByRank {
    RUNNEL_FN Index operator[](Index rank) const {
      return reader.owned_points[reader.positions.by_rank[rank]];
    }
    const RelationReader& reader;
  };

  RelationKind kind;
  Positions positions;
  View<const Index> owned_points;
  Box<> layout;
  SetView<> domain;
  IntegerReader field, columns;
  Index per_row, factor, shift, is_packed;
};

/// One for each piece of the relation's field. No point is covered by two.
inline std::vector<RelationReader> readers_of(const RawRelation& relation,
                                              const Numbering& numbering) {
  constexpr int axis = max_axes - 1;
  RelationReader reader{.kind = relation.kind,
                        .positions = numbering.positions,
                        .owned_points = numbering.owned_points.read(),
                        .columns = {relation.columns.view(Access::read), relation.index_type},
                        .per_row = relation.per_row,
                        .factor = relation.map.matrix[axis][axis],
                        .shift = relation.map.offset[axis]};
  if (relation.kind == RelationKind::affine) return {reader};
  if (relation.kind == RelationKind::indices) reader.field.type = relation.index_type;
  if (relation.kind == RelationKind::csr) reader.field.type = relation.offset_type;

  std::vector<RelationReader> readers;
  for (const FieldPiece& piece : relation.field.pieces) {
    reader.layout = box_of<1>(piece.layout);
    reader.domain = SetAccess::wrap<IndexSpace<>>(piece.domain).view();
    reader.is_packed = piece.points.size();
    reader.field.view = piece.values.view(Access::read);
    readers.push_back(reader);
  }
  return readers;
}

}  // namespace runnel::detail
