// The image walks the sources piece by piece, so one piece's bitmap at a time is in the cache.

#include <algorithm>
#include <utility>

#include "partition/algebra.hpp"
#include "partition/bound_relation.hpp"
#include "partition/collecting.hpp"
#include "partition/inputs.hpp"

namespace runnel::detail {
namespace {

template <class Reader>
void image_of_batch(Workspace& work, const PointBatch& batch, const Reader& reader,
                    const Sets& sources, Run keys, bool single_points, PartialResult& result) {
  const auto rank_of = [&](Count piece) {
    return sources.start(piece).rank - sources.start(0).rank;
  };
  const auto piece_after = [&](Count rank) {
    return bisect(Count{1}, sources.pieces, [&](Count piece) { return rank_of(piece) <= rank; });
  };
  const Count first = piece_after(batch.first_rank) - 1;
  const Count past = piece_after(batch.first_rank + batch.points() - 1);
  const Count chunks = chunks_of(keys);
  const Count step = canvas_room(work) / chunks;

  if (batch.long_runs || step == 0 || !suits_canvas(past - first, chunks, batch.slots())) {
    collect_listed(work, result, keys, single_points ? Listed::points_by_piece : Listed::ranges,
                   batch.slots(), [&](const RunList& list, Count begin, Count end) {
                     work.run(ListImage<Reader>{{}, batch.slot_range(begin, end), reader, list},
                              strips(end - begin));
                   });
    return;
  }
  Tiles tiles;
  for (Count piece = first; piece < past; piece += step) {
    const Count count = std::min(step, past - piece);
    const PointWalk walk = batch.rank_range(work, rank_of(piece), rank_of(piece + count));
    const auto paint = [&](const Canvas& canvas) {
      work.run(PaintImage<Reader>{{}, walk, reader, canvas}, strips(walk.slots));
    };
    collect_canvas(work, result.frame(), {nullptr, piece, keys.first >> chunk_bits, chunks}, count,
                   paint, tiles);
  }
  result.add(std::move(tiles));
}

}  // namespace

Sets compute_image(Workspace& work, const BoundRelation& relation, const Sets& sources,
                   const Sets& within) {
  relation.validate(work);
  const Frame frame = natural_frame(within);
  const Region bounds = within.hull();
  PartialResult result(work, within.dimensions, frame, sources.pieces);
  if (is_empty(bounds)) return result.finish();

  for (const BoundRelation::Piece& piece : relation.pieces) {
    Sets covered = relation.covered(work, piece, sources);
    if (covered.total_volume() == 0) continue;
    covered = covered.table || relation.kind == RelationKind::affine
                  ? tabulate(covered)
                  : tabulate(covered, set_frame(covered.dimensions, piece.layout), piece.layout);
    relation.with_reader(piece, covered, within.dimensions, frame, bounds, [&](const auto& reader) {
      for_each_point_batch(work, covered, reader, relation.width(), [&](const PointBatch& batch) {
        image_of_batch(work, batch, reader, covered, key_span(frame, bounds),
                       relation.kind != RelationKind::ranges, result);
      });
    });
  }
  const Sets reached = result.finish();
  return within.is_box() ? reached : combine(work, SetOperation::intersect, reached, within);
}

}  // namespace runnel::detail
