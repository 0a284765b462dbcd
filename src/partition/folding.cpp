// The operations that set the pieces of one partition against each other.

#include <utility>

#include "index/state.hpp"
#include "partition/algebra.hpp"
#include "partition/collecting.hpp"
#include "partition/inputs.hpp"

namespace runnel::detail {
namespace {

/// Piece k of the result is the union of the pieces whose number, shifted right, is k.
Sets fold(Workspace& work, const Sets& sets, unsigned shift, Bounds bounds) {
  const Frame& frame = sets.table->frame();
  const Count pieces = ((sets.pieces - 1) >> shift) + 1;
  PartialResult result(work, sets.dimensions, frame, pieces);
  for_each_segment_batch(work, sets, [&](const SegmentWalk& batch, bool long_runs) {
    const Run keys = sets.keys();
    const Count chunks = chunks_of(keys);
    if (!long_runs && suits_canvas(pieces, chunks, batch.slots.end) &&
        pieces * chunks <= canvas_room(work)) {
      Tiles tiles;
      const auto paint = [&](const Canvas& canvas) {
        work.run(EmitFolded<Canvas>{{}, batch, shift, canvas}, strips(batch.slots));
      };
      collect_canvas(work, frame, {nullptr, 0, keys.first >> chunk_bits, chunks}, pieces, paint,
                     tiles);
      result.add(std::move(tiles));
      return;
    }
    collect_sorted(work, result, keys, false, batch.slots.end,
                   [&](const RunList& list, Count begin, Count end) {
                     SegmentWalk part = batch;
                     part.slots.begin = begin;
                     part.slots.end = end;
                     work.run(EmitFolded<RunList>{{}, part, shift, list}, strips(part.slots));
                   });
  });
  return result.finish(bounds);
}

std::vector<Region> all_regions(const Sets& sets) {
  std::vector<Region> regions;
  for (Count piece = 0; piece < sets.pieces; ++piece) {
    regions.insert(regions.end(), sets.regions(piece).begin(), sets.regions(piece).end());
  }
  return regions;
}

Sets disjoint_boxes(const Sets& sets) {
  BoxList list;
  for (Count piece = 0; piece < sets.pieces; ++piece) {
    std::vector<Region> boxes = regions_of(sets, piece);
    for (std::size_t i = 0; i < list.regions.size() && !boxes.empty(); ++i) {
      cut_out(boxes, list.regions[i]);
    }
    list.add_piece(boxes);
  }
  return Sets::of_boxes(sets.dimensions, std::move(list));
}

/// The pieces below k are the lower siblings of k's ancestors in a binary tree of the pieces, so
/// each level of the tree takes one difference and one fold.
Sets disjoint_tables(Workspace& work, const Sets& sets) {
  Sets kept = sets;
  Sets level = sets;
  for (Count shift = 0;; ++shift) {
    kept = combine_aligned(work, SetOperation::subtract, kept, level, shift);
    if (level.pieces <= 2) return kept;
    level = fold(work, level, 1, Bounds::any);
  }
}

}  // namespace

Sets union_of_pieces(Workspace& work, const Sets& sets) {
  if (sets.pieces == 1) return sets;
  if (!sets.table || sets.pieces == 0) {
    return value_of(set_of_regions(sets.dimensions, all_regions(sets)));
  }
  return fold(work, sets, 32, Bounds::checked);
}

Sets intersection_of_pieces(Workspace& work, const Sets& sets) {
  // Starting from the smallest piece keeps the differences no larger than the partition.
  Count smallest = 0;
  for (Count piece = 1; piece < sets.pieces; ++piece) {
    if (sets.volume(piece) < sets.volume(smallest)) smallest = piece;
  }
  const Sets start = sets.slice(smallest, 1);
  const Sets lacking = union_of_pieces(work, combine(work, SetOperation::subtract, start, sets));
  return combine(work, SetOperation::subtract, start, lacking);
}

Sets disjoint_pieces(Workspace& work, const Sets& sets) {
  if (sets.disjoint()) return sets;
  const bool few_boxes = !sets.table && all_regions(sets).size() <= max_boxes;
  Sets result = few_boxes ? disjoint_boxes(sets) : disjoint_tables(work, tabulate(sets));
  result.known_disjoint = true;
  return result;
}

}  // namespace runnel::detail
