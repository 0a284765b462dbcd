// The place of a point in an array with strides.
#pragma once

#include "runnel/detail/shape.hpp"

namespace runnel::detail {

/// These throw `invalid_argument`.
RUNNEL_API void check_axis(int axis, int dimensions);
RUNNEL_API void check_part(Index begin, Index end, Index lower, Index upper, int axis);
/// The number of elements from the first to the last, which the storage must have.
RUNNEL_API Index checked_span(const Index* extents, const Index* strides, int dimensions,
                              const RawArray& storage);
RUNNEL_API void set_column_major(Index* strides, const Index* extents, int dimensions,
                                 Index leading);

template <int N>
struct StridedShape {
  [[nodiscard]] RUNNEL_FN Index offset(const Point<N>& point) const {
    Index place = 0;
    for (int axis = 0; axis < N; ++axis) place += axes.along(point, axis) * strides[axis];
    return place;
  }

  Shape<N> axes;
  Index strides[N] = {};
};

template <int N>
Point<N> point_of(const Index (&coordinates)[N]) {
  if constexpr (N == 1) {
    return coordinates[0];
  } else {
    return coordinates;
  }
}

}  // namespace runnel::detail
