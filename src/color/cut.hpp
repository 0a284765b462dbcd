// The loops of a recursive bisection. Within a part, points are ordered by their keys: the
// coordinate on the part's longest axis, then those on the next axes, and last the point's number.
#pragma once

#include "color/tally.hpp"
#include "color/weights.hpp"

namespace runnel::detail {

/// Where a part is cut in two, or how far the search for that place has come.
struct Cut {
  enum State { searching, found, not_needed };

  /// The search is among the points whose first `depth` keys are these, and whose next is from
  /// keys[depth] to `highest`. Once it is over, the second half starts at those keys.
  double keys[4] = {};
  double highest = 0;
  double bins_per_unit = 0;
  int axis = 0, depth = 0;
  State state = not_needed;
  int first_half = 0;  ///< Its place among the parts of the next level.
};

struct PointKeys {
  [[nodiscard]] RUNNEL_FN double key(Index i, const Cut& cut, int depth) const {
    if (depth == axes) return static_cast<double>(first + i);
    const Index axis = cut.axis + depth;
    return coordinates[i * axes + (axis < axes ? axis : axis - axes)];
  }

  NumberReader coordinates;
  Index axes, first;
};

/// Moves each point to its part of the next level, and finds the bounds of those parts.
struct DescendAndBound {
  RUNNEL_FN void operator()(Index i, const WordTally& tally) const {
    const Cut& cut = cuts[parts[i]];
    const int part = cut.first_half + (cut.state == Cut::found && is_in_second_half(i, cut));
    parts[i] = part;
    if (wrong_slot == 0) return;
    for (Index axis = 0; axis < points.axes; ++axis) {
      const double x = points.coordinates[i * points.axes + axis];
      if (!is_finite(x)) return tally.raise(wrong_slot, ~static_cast<Word>(i));
      tally.raise(2 * (part * points.axes + axis), ~ordered_bits(x));
      tally.raise(2 * (part * points.axes + axis) + 1, ordered_bits(x));
    }
  }

  [[nodiscard]] RUNNEL_FN bool is_in_second_half(Index i, const Cut& cut) const {
    for (int depth = 0; depth <= cut.depth; ++depth) {
      const double key = points.key(i, cut, depth);
      if (key != cut.keys[depth]) return key > cut.keys[depth];
    }
    return true;
  }

  PointKeys points;
  View<const Cut> cuts;
  View<int> parts;
  Index wrong_slot;  ///< It follows the bounds, so zero means that none are wanted.
};

/// Sorts the points that each search is among into bins of equal width. A bin has their weight,
/// and their least and greatest key.
struct FillBins {
  RUNNEL_FN void operator()(Index i, const WordTally& tally) const {
    const Cut& cut = cuts[parts[i]];
    if (cut.state != Cut::searching) return;
    for (int depth = 0; depth < cut.depth; ++depth) {
      if (points.key(i, cut, depth) != cut.keys[depth]) return;
    }
    const double key = points.key(i, cut, cut.depth), lowest = cut.keys[cut.depth];
    if (key < lowest || key > cut.highest) return;
    // Either factor may have overflowed, which leaves the order and the two ends as they are.
    const double place = key == lowest ? 0 : (key - lowest) * cut.bins_per_unit;
    const Index bin = parts[i] * bins +
                      (place < static_cast<double>(bins) ? static_cast<Index>(place) : bins - 1);
    tally.add(bin, weights.units(i));
    tally.raise(2 * bin, ~ordered_bits(key));
    tally.raise(2 * bin + 1, ordered_bits(key));
  }

  PointKeys points;
  CheckedWeights weights;
  View<const Cut> cuts;
  View<const int> parts;
  Index bins;
};

}  // namespace runnel::detail
