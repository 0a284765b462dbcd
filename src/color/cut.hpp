// The loops of a recursive bisection. Within a part, points are ordered by their keys: the
// coordinate on the part's longest axis, then those on the next axes, and last the point's number.
//
// A level's first pass leaves each point a mark: its bin, among those of all the parts. Later
// passes read the coordinates only of the points in the bins where the cuts fall.
#pragma once

#include "color/tally.hpp"
#include "color/weights.hpp"
#include "runnel/detail/bits.hpp"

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
  int mark = -1;       ///< Of all the points that it is among, after the first pass.
  int first_half = 0;  ///< Its place among the parts of the next level.
};

struct LoadedPoint {
  [[nodiscard]] RUNNEL_FN double key(const Cut& cut, int depth) const {
    if (depth == axes) return static_cast<double>(number);
    const int axis = cut.axis + depth - (cut.axis + depth < axes ? 0 : axes);
    return axis == 0 ? place[0] : axis == 1 ? place[1] : place[2];
  }

  /// A box is two maxima for each axis.
  RUNNEL_FN void widen(Index box, const WordTally& tally) const {
    for (int axis = 0; axis < 3; ++axis) {
      if (axis >= axes) break;
      tally.raise(2 * (box * axes + axis), ~ordered_bits(place[axis]));
      tally.raise(2 * (box * axes + axis) + 1, ordered_bits(place[axis]));
    }
  }

  double place[3];
  Index number;
  int axes;
};

struct PointReader {
  RUNNEL_FN LoadedPoint operator[](Index i) const {
    Word bits[3];
    for (int axis = 0; axis < 3; ++axis) {
      bits[axis] = axis < axes ? coordinates.load(i * axes + axis) : 0;
    }
    return {{coordinates.decode(bits[0]), coordinates.decode(bits[1]), coordinates.decode(bits[2])},
            first + i,
            axes};
  }

  NumberReader coordinates;
  int axes;
  Index first;
};

/// The cuts of all the parts of a level. Each part has 2^bin_bits bins.
struct Level {
  [[nodiscard]] RUNNEL_FN const Cut& cut_of(int mark) const { return cuts[mark >> bin_bits]; }

  /// A point's part on the next level. It calls `point()` only if the mark does not tell.
  template <class Point>
  [[nodiscard]] RUNNEL_FN int next_part(int mark, const Point& point) const {
    const Cut& cut = cut_of(mark);
    if (cut.state != Cut::found) return cut.first_half;
    const bool is_second = mark == cut.mark ? is_in_second_half(point(), cut) : mark > cut.mark;
    return cut.first_half + (is_second ? 1 : 0);
  }

  /// Bins are of equal width. One has the weight of its points and their box, or the range of their
  /// numbers if that is all that they differ in.
  RUNNEL_FN int put_in_bin(int part, LoadedPoint point, Word weight, const WordTally& tally) const {
    const Cut& cut = cuts[part];
    const double key = point.key(cut, cut.depth), lowest = cut.keys[cut.depth];
    // Either factor may have overflowed, which leaves the order and the two ends as they are.
    const double place = key == lowest ? 0 : (key - lowest) * cut.bins_per_unit;
    const int bins = 1 << bin_bits;
    const int bin = part * bins + (place >= 0 && place < bins ? static_cast<int>(place) : bins - 1);
    if (cut.depth == point.axes) point.place[0] = key;
    tally.add(bin, weight);
    point.widen(bin, tally);
    return bin;
  }

  RUNNEL_FN static bool is_in_second_half(const LoadedPoint& point, const Cut& cut) {
    for (int depth = 0; depth <= cut.depth; ++depth) {
      const double key = point.key(cut, depth);
      if (key != cut.keys[depth]) return key > cut.keys[depth];
    }
    return true;
  }

  View<const Cut> cuts;
  int bin_bits;
};

/// Finds the box of all the points. The maximum after it tells the first that is not finite.
struct BoundPoints {
  RUNNEL_FN void operator()(Index i, const WordTally& tally) const {
    const LoadedPoint point = points[i];
    if (is_finite(point.place[0]) && is_finite(point.place[1]) && is_finite(point.place[2])) {
      return point.widen(0, tally);
    }
    tally.raise(Index{2} * point.axes, ~static_cast<Word>(i));
  }

  PointReader points;
};

/// Moves each point to its part of a level, and makes that level's first pass.
struct MarkBins {
  RUNNEL_FN void operator()(Index i, const WordTally& tally) const {
    const int mark = marks[i];
    const Word weight = weights.values.load(i);
    const LoadedPoint point = points[i];
    const int part = above.next_part(mark, [&] { return point; });
    marks[i] =
        level.cuts[part].state == Cut::searching
            ? level.put_in_bin(part, point, weights.in_units(weights.values.decode(weight)), tally)
            : part << level.bin_bits;
  }

  PointReader points;
  CheckedWeights weights;
  Level above, level;
  View<int> marks;
};

/// A later pass. It takes several marks at a time, since most points need nothing more.
struct RefineBins {
  static constexpr Index group = 16;

  RUNNEL_FN void operator()(Index item, const WordTally& tally) const {
    const Index first = item * group, last = marks.size() - 1;
    int own[group];
    for (Index k = 0; k < group; ++k) own[k] = marks[runnel::min(first + k, last)];
    Word wanted = 0;
    for (Index k = 0; k < group; ++k) {
      const Cut& cut = level.cut_of(own[k]);
      if (first + k <= last && cut.mark == own[k] && cut.state == Cut::searching) {
        wanted |= Word{1} << k;
      }
    }
    for (; wanted != 0; wanted &= wanted - 1) refine(first + lowest_bit(wanted), tally);
  }

  RUNNEL_FN void refine(Index i, const WordTally& tally) const {
    const int part = marks[i] >> level.bin_bits;
    const Word weight = weights.values.load(i);
    const LoadedPoint point = points[i];
    const Cut& cut = level.cuts[part];
    for (int depth = 0; depth < cut.depth; ++depth) {
      if (point.key(cut, depth) != cut.keys[depth]) return;
    }
    const double key = point.key(cut, cut.depth);
    if (key < cut.keys[cut.depth] || key > cut.highest) return;
    level.put_in_bin(part, point, weights.in_units(weights.values.decode(weight)), tally);
  }

  PointReader points;
  CheckedWeights weights;
  Level level;
  View<const int> marks;
};

/// Replaces the marks of the last level by colours.
struct MarksToColors {
  RUNNEL_FN void operator()(Index i) const {
    marks[i] = level.next_part(marks[i], [&] { return points[i]; });
  }

  PointReader points;
  Level level;
  View<int> marks;
};

}  // namespace runnel::detail
