#include "solver/sliced_matrix.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <stdexcept>
#include <vector>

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
  std::vector<Stretch> rows, segments;
};

/// Segments of the square root of its length share the work of a row most evenly with their sum.
Stretch cut_into_segments(const Stretch& whole, std::vector<Stretch>& segments) {
  const auto step = static_cast<Index>(std::ceil(std::sqrt(whole.length)));
  const auto first = static_cast<LocalIndex>(segments.size());
  for (Index done = 0; done < whole.length; done += step) {
    segments.push_back({whole.row, static_cast<LocalIndex>(done),
                        static_cast<LocalIndex>(std::min(step, whole.length - done))});
  }
  return {Stretch::of_segments, first, static_cast<LocalIndex>(segments.size()) - first};
}

Layout lay_out(const HaloGroup& group, Index height) {
  Layout layout;
  if (group.owned_count == 0) return layout;
  const auto offsets = group.offsets.host_read();
  layout.rows.reserve(group.owned_count);
  for (Index begin = 0; begin < group.owned_count; begin += height) {
    const Index end = std::min(begin + height, group.owned_count);
    const Index longest =
        std::clamp(long_ratio * (offsets[end] - offsets[begin]) / height, never_long, always_long);
    for (Index row = begin; row < end; ++row) {
      const Stretch whole{static_cast<LocalIndex>(row), 0,
                          static_cast<LocalIndex>(offsets[row + 1] - offsets[row])};
      layout.rows.push_back(whole.length > longest ? cut_into_segments(whole, layout.segments)
                                                   : whole);
    }
  }
  if (group.local_count + std::ssize(layout.segments) > std::numeric_limits<LocalIndex>::max()) {
    throw std::length_error("this rank has too many rows for 32-bit indices; use more ranks");
  }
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

SlicedRows slice_rows(std::span<const Stretch> stretches, int shift, const HaloGroup& group,
                      const GlobalValues& global, const Array<Index>& places) {
  if (stretches.empty()) return {};
  const Index count = std::ssize(stretches);
  const Index height = Index{1} << shift;
  std::vector<Index> starts = {0};
  for (Index begin = 0; begin < count; begin += height) {
    Index width = 0;
    for (const Stretch& stretch : stretches.subspan(begin, std::min(height, count - begin))) {
      width = std::max<Index>(width, stretch.length);
    }
    starts.push_back(starts.back() + height * width);
  }

  SlicedRows rows{shift, count, Array<Index>(starts, "slices"),
                  Array<LocalIndex>(starts.back(), "columns"),
                  Array<double>(starts.back(), "values")};
  const FillRow fill{.stretches = Array<Stretch>(stretches, "stretches").read(),
                     .starts = rows.starts.read(),
                     .places = places.read(),
                     .local_offsets = group.offsets.read(),
                     .global_offsets = global.offsets.read(),
                     .local_indices = group.indices.read(),
                     .global_values = global.values.read(),
                     .columns = rows.columns.overwrite(),
                     .values = rows.values.overwrite(),
                     .scale = global.scale,
                     .local_count = group.local_count,
                     .shift = shift};
  group.queue.parallel_for((std::ssize(starts) - 1) * height, fill, {.name = "slice matrix"});
  return rows;
}

}  // namespace

Array<Index> places_of_rows(const HaloGroup& group, const GlobalValues& global) {
  Array<Index> points = group.points.slice(0, group.owned_count);
  if (global.excerpt == nullptr) return points;
  std::vector<Index> places;
  places.reserve(group.owned_count);
  for (const Index row : points.host_read()) places.push_back(global.excerpt->rows.place_of(row));
  return Array<Index>(places, "places");
}

SlicedMatrix slice_matrix(const HaloGroup& group, const GlobalValues& global,
                          const Array<Index>& places) {
  const int shift = group.queue.device().kind() == DeviceKind::host ? 0 : SlicedRows::warp_shift;
  const Layout layout = lay_out(group, Index{1} << shift);
  return {slice_rows(layout.rows, shift, group, global, places),
          slice_rows(layout.segments, shift, group, global, places)};
}

}  // namespace runnel::command
