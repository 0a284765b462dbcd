// Points and boxes without their dimension, and the 64-bit keys that stand for points.
#pragma once

#include <cstdint>

#include "runnel/config.hpp"
#include "runnel/geometry.hpp"

namespace runnel::detail {

using Key = std::uint64_t;

inline constexpr int max_axes = 4;

/// A point of fewer dimensions takes the last axes, and is 0 on the others.
using Place = Coordinates<max_axes>;
/// A box of fewer dimensions takes the last axes, and is [0, 1) on the others.
using Region = Box<max_axes>;

template <int N>
RUNNEL_FN Place widen(const Point<N>& point) {
  Place place{};
  for (int axis = 0; axis < N; ++axis) place[max_axes - N + axis] = coordinate(point, axis);
  return place;
}

template <int N>
RUNNEL_FN Point<N> narrow(const Place& place) {
  if constexpr (N == 1) {
    return place[max_axes - 1];
  } else {
    Point<N> point{};
    for (int axis = 0; axis < N; ++axis) point[axis] = place[max_axes - N + axis];
    return point;
  }
}

template <int N>
Region region_of(const Box<N>& box) {
  Region region{widen<N>(box.begin), widen<N>(box.end)};
  for (int axis = 0; axis < max_axes - N; ++axis) region.end[axis] = 1;
  return region;
}

template <int N>
Box<N> box_of(const Region& region) {
  return {narrow<N>(region.begin), narrow<N>(region.end)};
}

/// Numbers the points of a box in ascending order. Every one-dimensional set has the same frame,
/// the whole line, so their keys always compare.
struct Frame {
  Place origin{};
  Key extents[max_axes] = {1, 1, 1, 1};

  [[nodiscard]] RUNNEL_FN Key offset(const Place& place, int axis) const {
    return static_cast<Key>(place[axis]) - static_cast<Key>(origin[axis]);
  }

  [[nodiscard]] RUNNEL_FN bool holds(const Place& place) const {
    for (int axis = 0; axis < max_axes; ++axis) {
      if (offset(place, axis) >= extents[axis]) return false;
    }
    return true;
  }

  [[nodiscard]] RUNNEL_FN Key key(const Place& place) const {
    Key sum = 0;
    for (int axis = 0; axis < max_axes; ++axis) sum = sum * extents[axis] + offset(place, axis);
    return sum;
  }

  [[nodiscard]] RUNNEL_FN Place place(Key number) const {
    Place found{};
    for (int axis = max_axes - 1; axis >= 0; --axis) {
      const Key rest = number < extents[axis] ? 0 : number / extents[axis];
      found[axis] =
          static_cast<Index>(static_cast<Key>(origin[axis]) + number - rest * extents[axis]);
      number = rest;
    }
    return found;
  }

  bool operator==(const Frame&) const = default;
};

}  // namespace runnel::detail
