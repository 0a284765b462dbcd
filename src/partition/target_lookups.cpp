#include "partition/target_lookups.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include "partition/inputs.hpp"

namespace runnel::detail {
namespace {

/// Labels are chosen where they can tell the pieces apart, and are smaller than an index of runs.
std::optional<LabelKind> choose_labels(const Sets& targets) {
  if (!targets.disjoint() && targets.pieces > 64) return std::nullopt;
  const LabelKind kind = !targets.disjoint()    ? LabelKind::mask
                         : targets.pieces < 256 ? LabelKind::narrow
                                                : LabelKind::wide;
  const Run keys = targets.keys();
  const Count segments = targets.size().entries + 4 * targets.size().words;
  if (keys.last - keys.first >= segments * indexed_run_bytes / static_cast<unsigned>(kind)) {
    return std::nullopt;
  }
  return kind;
}

/// Labels that are written far apart, over more memory than a cache holds, each cost a read and a
/// write of that memory. One pass of a sort brings them together for less.
bool suits_sorting(const Workspace& work, const Slice& slice, const Labels& labels) {
  constexpr Count cached_labels = Count{1} << 23;
  constexpr Count scattered_points_in_chunk = 64;
  return labels.kind == LabelKind::wide && labels.whole && labels.span > cached_labels &&
         labels.span < Count{1} << 31 &&
         slice.points < slice.table.size * scattered_points_in_chunk &&
         slice.points < work.available() / 4 / sizeof(Key);
}

void paint_labels(Workspace& work, const Slice& slice, Count pieces, const Labels& labels) {
  if (!suits_sorting(work, slice, labels)) {
    const PaintLabels paint{{}, slice.walk(), labels, std::min(pieces, strips(slice.points))};
    return work.run(paint, paint.parts * paint.strips_in_part());
  }
  const Workspace::Scope scope(work);
  SortBuffers buffers{work.take<Key>(slice.points), work.take<Key>(slice.points)};
  work.run(ListLabels{{}, slice.walk(), labels.first, buffers.keys}, strips(slice.points));
  const unsigned bits = std::bit_width(labels.span);
  work.sort(buffers, slice.points, {bits - 8, bits});
  work.run(PaintListedLabels{buffers.keys, static_cast<std::uint32_t*>(labels.data)}, slice.points);
}

void for_each_labels(Workspace& work, const Sets& targets, LabelKind kind,
                     const std::function<void(const Lookup&)>& visit) {
  const Workspace::Scope scope(work);
  const Run keys = targets.keys();
  const Count span = keys.last - keys.first + 1;
  const auto bytes = static_cast<unsigned>(kind);
  const Count step = std::min(span, work.available() / 2 / bytes);
  auto* data = work.take<std::byte>(step * bytes);
  for (Count first = 0; first < span; first += step) {
    const Labels labels{kind, data, keys.first + first, std::min(step, span - first), step == span};
    work.fill(data, 0, labels.span * bytes);
    for_each_slice(work, targets,
                   [&](const Slice& slice) { paint_labels(work, slice, targets.pieces, labels); });
    visit(labels);
  }
}

RunIndex index_runs(Workspace& work, const SegmentWalk& segments, Count all_segments,
                    const Sets& targets) {
  const Run keys = targets.keys();
  const bool disjoint = targets.disjoint();
  const Count count = segments.slots.end - segments.slots.begin;
  auto* nodes = work.take<RunNode>(count);
  SortBuffers buffers{work.take<Key>(count), work.take<Key>(count)};

  const Workspace::Scope scope(work);
  buffers.values = work.take<Count>(count);
  buffers.spare_values = work.take<Count>(count);
  auto* unordered = work.take<RunNode>(count);
  work.run(ListSegments{{}, segments, keys.first, buffers.keys, buffers.values, unordered},
           strips(count));
  work.sort(buffers, count,
            {0, static_cast<unsigned>(std::bit_width((keys.last - keys.first) | 1))});
  work.run(OrderNodes{buffers.values, unordered, nodes}, count);
  for (Count half = 1; !disjoint && 2 * half <= count; half *= 2) {
    work.run(ExtendReach{nodes, half}, count / (2 * half));
  }
  const bool whole = segments.table.size == targets.size().entries && count == all_segments;
  return {buffers.keys, nodes, keys.first, static_cast<unsigned>(count), disjoint, whole};
}

/// It takes scratch that index_runs() has given back.
RunIndex with_guide(Workspace& work, RunIndex index, Run keys) {
  const unsigned wanted_bits = std::max<unsigned>(std::bit_width(index.size), 10);
  const unsigned key_bits = std::bit_width(keys.last - keys.first);
  index.bucket_bits = std::max(key_bits, wanted_bits) - wanted_bits;
  index.buckets = static_cast<unsigned>((keys.last - keys.first) >> index.bucket_bits) + 1;
  index.guide = work.take<unsigned>(index.buckets + 1);
  work.run(WriteGuide{index}, index.buckets + 1);
  return index;
}

}  // namespace

void for_each_lookup(Workspace& work, const Sets& targets, bool single_keys,
                     const std::function<void(const Lookup&)>& visit) {
  if (const auto kind = single_keys ? choose_labels(targets) : std::nullopt) {
    return for_each_labels(work, targets, *kind, visit);
  }
  for_each_segment_batch(work, targets, [&](const SegmentWalk& batch, bool /*long_runs*/) {
    // One source point may meet every run, so no more are taken than a list will have room for.
    const Count step = std::min(work.available() / 2 / indexed_run_bytes, SortedCells::max_runs);
    for (Count first = 0; first < batch.slots.end; first += step) {
      const Workspace::Scope scope(work);
      SegmentWalk part = batch;
      part.slots.begin = first;
      part.slots.end = std::min(first + step, batch.slots.end);
      visit(with_guide(work, index_runs(work, part, batch.slots.end, targets), targets.keys()));
    }
  });
}

}  // namespace runnel::detail
