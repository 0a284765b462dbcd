// The bounds of an array, and the place of a point in it.
#pragma once

#include <cassert>
#include <concepts>

#include "runnel/config.hpp"
#include "runnel/detail/raw_array.hpp"
#include "runnel/geometry.hpp"

namespace runnel::detail {

RUNNEL_API Index extent_between(Index begin, Index end, int axis);
/// These throw `invalid_argument`: unless the sum is an Index, and unless the bound is zero.
RUNNEL_API void check_upper_bound(Index lower, Index extent, int axis);
RUNNEL_API void check_zero_based(const char* call, const RawArray& array, Index lower);

template <int N>
struct Shape {
  static_assert(1 <= N && N <= 4, "an array has one to four dimensions");

  Shape() = default;
  explicit Shape(Point<N> size) {
    for (int axis = 0; axis < N; ++axis) extents[axis] = coordinate(size, axis);
  }

  /// Throws `invalid_argument` if an axis ends before it begins, or is 2^63 long.
  template <std::same_as<Box<N>> Bounds>
  explicit Shape(const Bounds& box) {
    for (int axis = 0; axis < N; ++axis) {
      lower[axis] = coordinate(box.begin, axis);
      extents[axis] = extent_between(lower[axis], coordinate(box.end, axis), axis);
    }
  }

  /// How far a point is from the lower bound of one axis.
  [[nodiscard]] RUNNEL_FN Index along(const Point<N>& point, int axis) const {
    const Index index = coordinate(point, axis);
#if !defined(NDEBUG) && defined(RUNNEL_ON_GPU)
    assert(lower[axis] <= index && index < lower[axis] + extents[axis]);
#elif !defined(NDEBUG)
    if (index < lower[axis] || index >= lower[axis] + extents[axis]) {
      throw_out_of_bounds(index, lower[axis], lower[axis] + extents[axis], axis);
    }
#endif
    return index - lower[axis];
  }

  /// The point's place, with the last axis varying fastest.
  [[nodiscard]] RUNNEL_FN Index offset(const Point<N>& point) const {
    Index place = 0;
    for (int axis = 0; axis < N; ++axis) place = place * extents[axis] + along(point, axis);
    return place;
  }

  [[nodiscard]] RUNNEL_FN Box<N> bounds() const {
    if constexpr (N == 1) {
      return {lower[0], lower[0] + extents[0]};
    } else {
      Box<N> box{lower, lower};
      for (int axis = 0; axis < N; ++axis) box.end[axis] += extents[axis];
      return box;
    }
  }

  template <class... Integers>
  [[nodiscard]] RUNNEL_FN static Point<N> point(Integers... coordinates) {
    static_assert(sizeof...(Integers) == N, "give one coordinate for each dimension");
    return Point<N>{static_cast<Index>(coordinates)...};
  }

  Index extents[N] = {}, lower[N] = {};
};

}  // namespace runnel::detail
