#include "partition/bound_relation.hpp"

#include "core/errors.hpp"
#include "index/state.hpp"
#include "partition/algebra.hpp"

namespace runnel::detail {

void BoundRelation::validate(Workspace& work) const {
  if (kind != RelationKind::csr || pieces.empty()) return;
  const Workspace::Scope scope(work);
  const auto* offsets = static_cast<const std::byte*>(pieces[0].values.data);
  Count* first_bad = work.take_counter(0xff);
  work.run(CheckOffsets{{offsets, offset_type}, columns.count, first_bad},
           volume(pieces[0].layout));
  const Count row = work.read(first_bad);
  if (row == none) return;

  alignas(Index) std::byte ends[2 * sizeof(Index)];
  work.copy_out(ends, offsets + row * offset_type.bytes, std::size_t{2} * offset_type.bytes);
  const Integers values{ends, offset_type};
  throw_error(ErrorCode::invalid_argument,
              "csr: row {} has the offsets {} to {}; offsets must not decrease, and must lie from "
              "0 to the number of indices, {}",
              row, values[0], values[1], columns.count);
}

Sets BoundRelation::covered(Workspace& work, const Piece& piece, const Sets& sets) const {
  if (kind == RelationKind::affine) {
    if (sets.total_volume() <= none >> 2) return sets;
    throw_error(ErrorCode::unsupported,
                "affine: the map is applied point by point, and there are more than 2^62 points");
  }
  const Sets domain = value_of(piece.domain);
  const Region reach = overlap(piece.layout, domain.hull());
  if (is_empty(overlap(reach, sets.hull()))) {
    return {.dimensions = sets.dimensions, .pieces = sets.pieces};
  }
  const Sets near = clip(work, sets, reach);
  return domain.is_box() ? near : combine(work, SetOperation::intersect, near, domain);
}

}  // namespace runnel::detail
