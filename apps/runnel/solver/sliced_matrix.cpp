#include "solver/sliced_matrix.hpp"

#include <cmath>
#include <limits>
#include <stdexcept>

#include "runnel/algorithms.hpp"
#include "runnel/min_max.hpp"

namespace runnel::command {
namespace {

// Between these lengths, a row is long if it has several times its slice's mean.
constexpr Index never_long = 16;
constexpr Index always_long = 256;
constexpr Index long_ratio = 4;

/// What goes in one row of a SlicedRows: `length` entries of a row of the group from its entry
/// `first`, or, where `row` is `of_segments`, the sum of that many segments from segment `first`.
struct Stretch {
  static constexpr LocalIndex of_segments = -1;
  LocalIndex row, first, length;
};

struct Layout {
  Array<Stretch> rows, segments;
};

/// Decides how the rows of a group are cut.
struct Cutter {
  [[nodiscard]] RUNNEL_FN Index length(Index row) const { return offsets[row + 1] - offsets[row]; }

  /// The length of a row's segments, or 0 if it stays whole. The square root of its own length
  /// shares the work most evenly between the segments and their sum.
  [[nodiscard]] RUNNEL_FN Index step(Index row) const {
    const Index begin = (row >> shift) << shift;
    const Index end = runnel::min(begin + (Index{1} << shift), offsets.size() - 1);
    const Index usual = (long_ratio * (offsets[end] - offsets[begin])) >> shift;
    const Index own = length(row);
    if (own <= never_long || (own <= usual && own <= always_long)) return 0;
    return static_cast<Index>(ceil(sqrt(static_cast<double>(own))));
  }

  View<const Index> offsets;
  int shift;
};

/// Like MeasureSlice, this puts a zero after the last count, where a scan leaves the total.
struct CountSegments {
  RUNNEL_FN void operator()(Index row) const {
    const Index step = row + 1 < counts.size() ? cutter.step(row) : 0;
    counts[row] = step == 0 ? 0 : (cutter.length(row) + step - 1) / step;
  }

  Cutter cutter;
  View<Index> counts;
};

struct CutRow {
  RUNNEL_FN void operator()(Index row) const {
    const auto narrow = [](Index value) { return static_cast<LocalIndex>(value); };
    const Index length = cutter.length(row), step = cutter.step(row), first = first_segment[row];
    const Index count = first_segment[row + 1] - first;
    rows[row] = count == 0 ? Stretch{narrow(row), 0, narrow(length)}
                           : Stretch{Stretch::of_segments, narrow(first), narrow(count)};
    for (Index j = 0; j < count; ++j) {
      segments[first + j] = {narrow(row), narrow(j * step),
                             narrow(runnel::min(step, length - j * step))};
    }
  }

  Cutter cutter;
  View<const Index> first_segment;
  View<Stretch> rows, segments;
};

/// The number of slots in a slice, which is as wide as its longest row.
struct MeasureSlice {
  RUNNEL_FN void operator()(Index slice) const {
    const Index end = runnel::min((slice + 1) << shift, stretches.size());
    LocalIndex width = 0;
    for (Index row = slice << shift; row < end; ++row)
      width = runnel::max(width, stretches[row].length);
    slots[slice] = Index{width} << shift;
  }

  View<const Stretch> stretches;
  View<Index> slots;
  int shift;
};

/// Replaces each count by the sum of those before it, and waits for the last.
Index sum_in_place(const Queue& queue, const Array<Index>& counts) {
  exclusive_scan(queue, counts, counts, 0, Sum{}, {.name = "sum counts"});
  return counts.slice(counts.size() - 1, counts.size()).host_read()[0];
}

Layout lay_out(const HaloGroup& group, int shift) {
  const Index rows = group.row_count;
  const Cutter cutter{group.offsets.read(), shift};
  const Array<Index> first_segment(rows + 1, "first segments");
  group.queue.parallel_for(rows + 1, CountSegments{cutter, first_segment.overwrite()},
                           {.name = "count segments"});
  const Index segments = sum_in_place(group.queue, first_segment);
  if (group.local_count + segments > std::numeric_limits<LocalIndex>::max()) {
    throw std::length_error("this rank has too many rows for 32-bit indices; use more ranks");
  }
  Layout layout{Array<Stretch>(rows, "stretches"), Array<Stretch>(segments, "stretches")};
  const CutRow cut{cutter, first_segment.read(), layout.rows.overwrite(),
                   layout.segments.overwrite()};
  group.queue.parallel_for(rows, cut, {.name = "cut rows"});
  return layout;
}

struct FillRow {
  RUNNEL_FN void operator()(Index row) const {
    const Index height = Index{1} << shift;
    const Stretch stretch = row < stretches.size() ? stretches[row] : Stretch{0, 0, 0};
    const Index end = starts[(row >> shift) + 1];
    Index slot = starts[row >> shift] + (row & (height - 1));
    for (Index j = stretch.first; j < stretch.first + stretch.length; ++j, slot += height) {
      if (stretch.row == Stretch::of_segments) {
        columns[slot] = static_cast<LocalIndex>(local_count + j);
        values[slot] = 1;
      } else {
        columns[slot] = local_indices[local_offsets[stretch.row] + j];
        values[slot] = scale * global_values[global_offsets[places[stretch.row]] + j];
      }
    }
    for (; slot < end; slot += height) {
      columns[slot] = 0;
      values[slot] = 0;
    }
  }

  View<const Stretch> stretches;
  View<const Index> starts, places, local_offsets, global_offsets;
  View<const LocalIndex> local_indices;
  View<const double> global_values;
  View<LocalIndex> columns;
  View<double> values;
  double scale;
  Index local_count;
  int shift;
};

SlicedRows slice_rows(const Array<Stretch>& stretches, int shift, const HaloGroup& group,
                      const DeviceMatrix& matrix, const Array<Index>& places, double scale) {
  if (stretches.size() == 0) return {};
  const Index slices = ((stretches.size() - 1) >> shift) + 1;
  const Array<Index> starts(slices + 1, "slices");
  group.queue.parallel_for(slices + 1, MeasureSlice{stretches.read(), starts.overwrite(), shift},
                           {.name = "measure slices"});
  const Index slots = sum_in_place(group.queue, starts);

  SlicedRows rows{shift, stretches.size(), starts, Array<LocalIndex>(slots, "columns"),
                  Array<double>(slots, "values")};
  const FillRow fill{.stretches = stretches.read(),
                     .starts = starts.read(),
                     .places = places.read(),
                     .local_offsets = group.offsets.read(),
                     .global_offsets = matrix.offsets.read(),
                     .local_indices = group.indices.read(),
                     .global_values = matrix.values.read(),
                     .columns = rows.columns.overwrite(),
                     .values = rows.values.overwrite(),
                     .scale = scale,
                     .local_count = group.local_count,
                     .shift = shift};
  group.queue.parallel_for(slices << shift, fill, {.name = "slice matrix"});
  return rows;
}

}  // namespace

SlicedMatrix slice_matrix(const HaloGroup& group, const DeviceMatrix& matrix,
                          const Array<Index>& places, double scale) {
  if (group.row_count == 0) return {};
  const int shift = group.queue.device().kind() == DeviceKind::host ? 0 : SlicedRows::warp_shift;
  const Layout layout = lay_out(group, shift);
  return {slice_rows(layout.rows, shift, group, matrix, places, scale),
          slice_rows(layout.segments, shift, group, matrix, places, scale)};
}

}  // namespace runnel::command
