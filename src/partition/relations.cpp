// Checks fields and relations as they are made.

#include <climits>
#include <utility>

#include "core/errors.hpp"
#include "partition/algebra.hpp"
#include "partition/dispatch.hpp"
#include "partition/packed_fields.hpp"

namespace runnel::detail {
namespace {

void check_layout(const FieldPiece& piece, const Index* extents) {
  const int dimensions = piece.domain.dimensions;
  if (volume(piece.layout) != static_cast<Count>(piece.values.size())) {
    throw_error(ErrorCode::invalid_argument,
                "Field: the layout {} does not have one point for each of the array's {} values",
                describe(dimensions, piece.layout), piece.values.size());
  }
  for (int axis = 0; extents != nullptr && piece.values.size() > 0 && axis < dimensions; ++axis) {
    if (extent(piece.layout, max_axes - dimensions + axis) == static_cast<Count>(extents[axis])) {
      continue;
    }
    throw_error(ErrorCode::invalid_argument,
                "Field: the layout {} does not match the array, whose axis {} has the extent {}",
                describe(dimensions, piece.layout), axis, extents[axis]);
  }
}

/// What a field covers once it has one more piece.
RawSets cover_more(const RawField& field, const FieldPiece& piece) {
  // What the first piece covers is worked out only when a second comes.
  const bool unclipped = field.pieces.size() == 1;
  const auto extend = [before = field.covered, unclipped, first_layout = field.pieces[0].layout,
                       domain = piece.domain, layout = piece.layout](Workspace& work) {
    const Sets old = unclipped ? clip(work, value_of(before), first_layout) : value_of(before);
    const Sets added = clip(work, value_of(domain), layout);
    Sets both = combine(work, SetOperation::unite, old, added);
    if (const Count twice = old.volume(0) + added.volume(0) - both.volume(0); twice != 0) {
      throw_error(ErrorCode::invalid_argument,
                  "Field: the piece with the layout {} overlaps earlier pieces at {} points; give "
                  "each point to one piece",
                  describe(domain.dimensions, layout), twice);
    }
    return both;
  };
  const auto given = [](const RawSets& sets) { return !sets.state || sets.state->given; };
  if (given(field.covered) && given(piece.domain)) {
    Workspace work;
    return given_sets(extend(work));
  }
  return submit_sets(
      {Operation::set, "Field::add", piece.domain.dimensions, 1, {field.covered, piece.domain}},
      home_of({&field.covered, &piece.domain}), {}, extend);
}

}  // namespace

RawField field_of_rows(const RawArray& values, Index rows) {
  const Region layout = region_of(Box<1>{0, rows});
  const RawSets domain = set_of_regions(1, {&layout, 1});
  return {{{values.for_field(), layout, domain}}, domain};
}

void add_field_piece(RawField& field, FieldPiece piece, const Index* extents) {
  if (is_packed(field)) {
    throw_error(
        ErrorCode::invalid_argument,
        "Field::add: a field that lies on a set has one piece; make it on the union of the sets");
  }
  check_layout(piece, extents);
  field.covered = field.pieces.empty() ? piece.domain : cover_more(field, piece);
  piece.values = piece.values.for_field();
  field.pieces.push_back(std::move(piece));
}

RawRelation table_relation(const RawArray& indices, IntegerType type, Index per_row) {
  if (per_row > INT_MAX) {
    throw_error(ErrorCode::invalid_argument,
                "table: a row has {} indices, and may have {}; use csr", per_row, INT_MAX);
  }
  if (per_row < 1 || indices.size() % per_row != 0) {
    throw_error(ErrorCode::invalid_argument, "table: {} indices do not make whole rows of {}",
                indices.size(), per_row);
  }
  return {.field = field_of_rows(indices, indices.size() / per_row),
          .index_type = type,
          .per_row = static_cast<int>(per_row)};
}

RawRelation csr_relation(const RawArray& offsets, IntegerType offset_type, const RawArray& indices,
                         IntegerType index_type) {
  return {.kind = RelationKind::csr,
          .field = field_of_rows(offsets, offsets.size() - 1),
          .index_type = index_type,
          .offset_type = offset_type,
          .columns = indices.for_field()};
}

RawRelation affine_relation(const AffineMap& map) {
  constexpr Index limit = Index{1} << 60;  // Four products and the offset then fit in 128 bits.
  for (const Place& row : map.matrix) {
    for (const Index coefficient : row.values) {
      if (-limit <= coefficient && coefficient <= limit) continue;
      throw_error(ErrorCode::invalid_argument,
                  "affine: the coefficient {} is beyond 2^60 in magnitude", coefficient);
    }
  }
  return {.kind = RelationKind::affine, .map = map};
}

}  // namespace runnel::detail
