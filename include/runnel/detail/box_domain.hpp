// The domains of loops and reductions over a box.
#pragma once

#include <cstdint>

#include "runnel/config.hpp"
#include "runnel/detail/divisor.hpp"
#include "runnel/geometry.hpp"

namespace runnel::detail {

/// The number of points; throws `invalid_argument` if that is 2^63 or more.
RUNNEL_API Index box_volume(const Index* begin, const Index* end, int dimensions);

/// How a GPU shares a box out. A thread takes `run` points in a row along the first axis, which
/// spreads the cost of finding them. Neighbouring threads form a tile across the last two axes, so
/// that they share their points' neighbours in the cache.
struct Tiling {
  std::uint32_t run = 1;
  std::uint32_t width_bits = 0, height_bits = 0;  ///< The logarithms of a tile's sides.
};

RUNNEL_API Tiling choose_tiling(const Index* extents, int dimensions, Index volume);

/// The point of a rank in a box that is not empty. The box's volume must fit the rank's type.
template <class Unsigned, int N>
RUNNEL_FN Point<N> point_of_rank(const Box<N>& box, Unsigned rank) {
  Point<N> point;
  for (int axis = N - 1; axis > 0; --axis) {
    const auto extent = static_cast<Unsigned>(box.end[axis] - box.begin[axis]);
    point[axis] = box.begin[axis] + static_cast<Index>(rank % extent);
    rank /= extent;
  }
  point[0] = box.begin[0] + static_cast<Index>(rank);
  return point;
}

/// On the CPU, visits the points of ranks [first, past) in order, a row at a time.
template <int N, class Visit>
inline void walk_box(const Box<N>& box, Index first, Index past, const Visit& visit) {
  while (first < past) {
    Point<N> point = point_of_rank(box, static_cast<std::uint64_t>(first));
    const Index start = point[N - 1];
    const Index rest_of_row = box.end[N - 1] - start;
    const Index length = rest_of_row < past - first ? rest_of_row : past - first;
    for (Index last = start; last < start + length; ++last) {
      point[N - 1] = last;
      visit(point);
    }
    first += length;
  }
}

/// A box whose ranks are in the order of its points, as a reduction needs them.
template <int N>
struct BoxDomain {
  explicit BoxDomain(const Box<N>& points)
      : box(points), volume(box_volume(box.begin.values, box.end.values, N)) {
    for (int axis = 1; axis < N && volume > 0; ++axis) {
      extents[axis - 1] = make_divisor(box.end[axis] - box.begin[axis]);
    }
  }

  RUNNEL_FN Point<N> operator()(Index rank) const {
    return volume < narrow_division_limit ? unravel(static_cast<std::uint32_t>(rank))
                                          : unravel(static_cast<std::uint64_t>(rank));
  }
  template <class Visit>
  void visit(Index first, Index past, Visit visit_point) const {
    walk_box(box, first, past, visit_point);
  }

  Box<N> box;
  Index volume;
  Divisor extents[N - 1] = {};  ///< Of the axes after the first.

 private:
  template <class Unsigned>
  [[nodiscard]] RUNNEL_FN Point<N> unravel(Unsigned rank) const {
    Point<N> point;
    for (int axis = N - 1; axis > 0; --axis) {
      point[axis] = box.begin[axis] + static_cast<Index>(extents[axis - 1].divide(rank));
    }
    point[0] = box.begin[0] + static_cast<Index>(rank);
    return point;
  }
};

template <>
struct BoxDomain<1> {
  explicit BoxDomain(const Box<1>& box)
      : begin(box.begin), end(box.end), volume(box_volume(&begin, &end, 1)) {}

  RUNNEL_FN Index operator()(Index rank) const { return begin + rank; }

  Index begin, end, volume;
};

/// A box of several dimensions, for a loop that may take its points in any order.
///
/// Each thread of a GPU takes a slot, whose high bits number a tile and whose low bits a place in
/// that tile. The last tiles along an axis may stick out of the box. The CPU walks the rows.
template <int N>
struct TiledBox {
  explicit TiledBox(const Box<N>& points)
      : box(points), volume(box_volume(box.begin.values, box.end.values, N)) {
    if (volume == 0) return;
    for (int axis = 0; axis < N; ++axis) extents[axis] = box.end[axis] - box.begin[axis];
    tiling = choose_tiling(extents, N, volume);
    extents[0] = (extents[0] - 1) / tiling.run + 1;
    slots = 1;
    for (int axis = 0; axis < N; ++axis) {
      const Index along = ((extents[axis] - 1) >> side_bits(axis)) + 1;
      if (axis > 0) tiles[axis - 1] = make_divisor(along);
      slots *= along << side_bits(axis);
    }
  }

  /// Visits a slot's points, if it has any.
  template <class Visit>
  RUNNEL_FN void visit_slot(Index slot, const Visit& visit_point) const {
    Point<N> point;
    const bool is_inside = slots < narrow_division_limit
                               ? locate(static_cast<std::uint32_t>(slot), point)
                               : locate(static_cast<std::uint64_t>(slot), point);
    if (!is_inside) return;
    const Index rest = box.end[0] - point[0];
    auto left = rest < tiling.run ? static_cast<std::uint32_t>(rest) : tiling.run;
#ifdef RUNNEL_ON_GPU
#pragma unroll 1
#endif
    do {
      visit_point(point);
      ++point[0];
    } while (--left > 0);
  }
  template <class Visit>
  void visit(Index first, Index past, Visit visit_point) const {
    walk_box(box, first, past, visit_point);
  }

  Box<N> box;
  Index volume, slots = 0;
  Index extents[N] = {};      ///< The first counts runs.
  Divisor tiles[N - 1] = {};  ///< How many there are along the axes after the first.
  Tiling tiling;

 private:
  [[nodiscard]] RUNNEL_FN std::uint32_t side_bits(int axis) const {
    return axis == N - 1 ? tiling.width_bits : axis == N - 2 ? tiling.height_bits : 0;
  }

  /// Finds a slot's first point, and returns whether that is in the box.
  template <class Unsigned>
  RUNNEL_FN bool locate(Unsigned slot, Point<N>& point) const {
    Unsigned tile = slot >> tiling.width_bits >> tiling.height_bits;
    auto place = static_cast<std::uint32_t>(slot);
    bool is_inside = true;
    for (int axis = N - 1; axis >= 0; --axis) {
      const Unsigned nth = axis > 0 ? tiles[axis - 1].divide(tile) : tile;
      const Unsigned offset = nth << side_bits(axis) | (place & ~(~0U << side_bits(axis)));
      place >>= side_bits(axis);
      if (axis >= N - 2) is_inside &= offset < static_cast<Unsigned>(extents[axis]);
      // Outside the box, a signed sum could overflow.
      point[axis] = static_cast<Index>(static_cast<std::uint64_t>(box.begin[axis]) +
                                       std::uint64_t{offset} * (axis == 0 ? tiling.run : 1));
    }
    return is_inside;
  }
};

}  // namespace runnel::detail
