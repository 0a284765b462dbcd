// The extents of an array, and the place of a point in it.
#pragma once

#include <cassert>

#include "runnel/config.hpp"
#include "runnel/detail/raw_array.hpp"
#include "runnel/geometry.hpp"

namespace runnel::detail {

template <int N>
struct Shape {
  static_assert(1 <= N && N <= 4, "an array has one to four dimensions");

  Shape() = default;
  explicit Shape(Point<N> size) {
    for (int axis = 0; axis < N; ++axis) extents[axis] = coordinate(size, axis);
  }

  [[nodiscard]] RUNNEL_FN Index offset(const Point<N>& point) const {
    Index place = 0;
    for (int axis = 0; axis < N; ++axis) {
      const Index index = coordinate(point, axis);
#if !defined(NDEBUG) && defined(__CUDA_ARCH__)
      assert(0 <= index && index < extents[axis]);
#elif !defined(NDEBUG)
      if (index < 0 || index >= extents[axis]) throw_out_of_bounds(index, extents[axis], axis);
#endif
      place = place * extents[axis] + index;
    }
    return place;
  }

  template <class... Integers>
  [[nodiscard]] RUNNEL_FN static Point<N> point(Integers... coordinates) {
    static_assert(sizeof...(Integers) == N, "give one coordinate for each dimension");
    return Point<N>{static_cast<Index>(coordinates)...};
  }

  Index extents[N] = {};
};

}  // namespace runnel::detail
