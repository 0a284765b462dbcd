#include "partition/packed_fields.hpp"

#include "core/errors.hpp"
#include "index/regions.hpp"
#include "partition/dispatch.hpp"

namespace runnel::detail {

void pack_field(RawField& field, const RawSets& set, const char* call) {
  if (field.pieces.size() != 1 || is_packed(field) ||
      !same_points(field.pieces[0].domain, set_of_regions(1, {&field.pieces[0].layout, 1}))) {
    throw_error(ErrorCode::invalid_argument,
                "{}: the relation is not one array of rows; pass a table or a csr", call);
  }
  FieldPiece& piece = field.pieces[0];
  const Index count = set_volume(set);
  if (volume(piece.layout) != static_cast<Count>(count)) {
    throw_error(ErrorCode::invalid_argument, "{}: the set has {} points, but the array has {} rows",
                call, count, volume(piece.layout));
  }
  piece.layout = set_bounds(set);
  field.covered = piece.domain = set;
  if (volume(piece.layout) == static_cast<Count>(count)) return;
  const RawArray points({set.dimensions * sizeof(Index), alignof(Index)}, &count, 1, "points");
  write_points(set, points);
  piece.points = points;
}

Unpacked::Unpacked(const RawRelation& packed, const PartitionOptions& given)
    : rows(packed), options(given) {
  const FieldPiece& piece = packed.field.pieces[0];
  rows.field = field_of_rows(piece.values, piece.points.size());
  points = {.kind = piece.domain.dimensions == 1 ? RelationKind::indices : RelationKind::places,
            .field = field_of_rows(piece.points, piece.points.size())};
  all_places = rows.field.covered;
  if (!options.device) options.device = home_of(packed, piece);
}

}  // namespace runnel::detail
