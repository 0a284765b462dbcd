#include "halo/connectivity.hpp"

#include "halo/relation_reader.hpp"

namespace runnel::detail {
namespace {

struct MeasureRow {
  RUNNEL_FN void operator()(Index row) const {
    if (relation.covers(points[row])) lengths[row] = relation.row(points[row]).length;
  }

  RelationReader relation;
  View<const Index> points;
  View<Index> lengths;
};

struct RewriteRow {
  RUNNEL_FN void operator()(Index row) const {
    if (!relation.covers(points[row])) return;
    const Index piece = piece_at(rows, row);
    const Index first_owned = owned[piece];
    const Index past_owned = owned[piece + 1];
    const Stretch run = relation.row(points[row]);
    const Index start = starts[row];
    for (Index j = 0; j < run.length; ++j) {
      const Index position = relation.position(run.first + j);
      Index index = position < 0 ? -1 : position - first_owned;
      if (position >= 0 && (position < first_owned || position >= past_owned)) {
        const Index slot = first_at_least(slot_positions, slots[piece], slots[piece + 1], position);
        index = (past_owned - first_owned) + (slot - slots[piece]);
        reaches_ghost[row] = 1;
      }
      indices[start + j] = static_cast<LocalIndex>(index);
    }
  }

  RelationReader relation;
  View<const Index> points, starts, rows, owned, slots, slot_positions;
  View<LocalIndex> indices;
  View<Index> reaches_ghost;
};

struct LocalOffset {
  RUNNEL_FN Index operator()(Index i) const {
    const Index piece = piece_at(offsets, i);
    return starts[i - piece] - starts[offsets[piece] - piece];
  }

  View<const Index> offsets, starts;
};

struct SortRow {
  RUNNEL_FN void operator()(Index row) const {
    const auto local_row = static_cast<LocalIndex>(row - rows[piece_at(rows, row)]);
    const Index before = boundaries_before[row];
    if (boundaries_before[row + 1] == before) {
      interior_rows[row - before] = local_row;
    } else {
      boundary_rows[before] = local_row;
      boundary_points[before] = points[row];
    }
  }

  View<const Index> rows, points, boundaries_before;
  View<LocalIndex> interior_rows, boundary_rows;
  View<Index> boundary_points;
};

Array<Index> local_offsets(const Builder& builder, const Offsets& rows,
                           const Array<Index>& starts) {
  std::vector<Index> widened = rows.host;
  for (Index piece = 0; piece <= rows.pieces(); ++piece) widened[piece] += piece;
  const Offsets offsets(std::move(widened));
  return builder.tabulate<Index>(offsets.total(), LocalOffset{offsets.array.read(), starts.read()});
}

}  // namespace

Connectivity rewrite(const Builder& builder, const Relation<>& relation, const Partition<>& sources,
                     const Numbering& numbering) {
  const std::vector<RelationReader> readers = readers_of(FieldAccess::raw(relation), numbering);
  const Offsets rows(sources.offsets());
  const Array<Index> points = sources.points();

  const Array<Index> starts(rows.total() + 1, builder.name());
  for (const RelationReader& reader : readers) {
    builder.for_each(rows.total(), MeasureRow{reader, points.read(), starts.write()});
  }
  builder.scan(starts);
  const Offsets entries = builder.sample(starts, rows);

  const Array<LocalIndex> indices(entries.total(), builder.name());
  const Array<Index> boundaries_before(rows.total() + 1, builder.name());
  for (const RelationReader& reader : readers) {
    builder.for_each(rows.total(), RewriteRow{.relation = reader,
                                              .points = points.read(),
                                              .starts = starts.read(),
                                              .rows = rows.array.read(),
                                              .owned = numbering.owned.array.read(),
                                              .slots = numbering.slots.array.read(),
                                              .slot_positions = numbering.slot_positions.read(),
                                              .indices = indices.write(),
                                              .reaches_ghost = boundaries_before.write()});
  }
  builder.scan(boundaries_before);
  const Offsets boundaries = builder.sample(boundaries_before, rows);

  const Array<LocalIndex> interior_rows(rows.total() - boundaries.total(), builder.name());
  const Array<LocalIndex> boundary_rows(boundaries.total(), builder.name());
  const Array<Index> boundary_points(boundaries.total(), builder.name());
  builder.for_each(rows.total(), SortRow{rows.array.read(), points.read(), boundaries_before.read(),
                                         interior_rows.overwrite(), boundary_rows.overwrite(),
                                         boundary_points.overwrite()});
  return {.rows = rows,
          .entries = entries,
          .boundaries = boundaries,
          .local_offsets = local_offsets(builder, rows, starts),
          .indices = indices,
          .interior_rows = interior_rows,
          .boundary_rows = boundary_rows,
          .boundary_points = boundary_points};
}

void Connectivity::describe(Builder& builder, HaloPiece& piece) const {
  const Index k = piece.id;
  const Device device = piece.queue.device();
  piece.offsets = builder.placed(local_offsets.slice(rows[k] + k, rows[k + 1] + k + 1), device);
  piece.indices = builder.placed(entries.part(indices, k), device);
  piece.boundary_rows = builder.placed(boundaries.part(boundary_rows, k), device);
  piece.interior_rows = builder.placed(
      interior_rows.slice(rows[k] - boundaries[k], rows[k + 1] - boundaries[k + 1]), device);
}

}  // namespace runnel::detail
