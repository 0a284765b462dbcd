// The checks of an array's bounds and strides.
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>

#include "core/errors.hpp"
#include "memory/moves.hpp"
#include "runnel/detail/shape.hpp"
#include "runnel/detail/strided_shape.hpp"

namespace runnel::detail {

void throw_out_of_bounds(Index index, Index begin, Index end, int axis) {
  throw_error(ErrorCode::invalid_argument, "index {} is outside [{}, {}) on axis {}", index, begin,
              end, axis);
}

Index extent_between(Index begin, Index end, int axis) {
  Index extent = 0;
  if (end >= begin && !__builtin_sub_overflow(end, begin, &extent)) return extent;
  throw_error(ErrorCode::invalid_argument,
              "the bounds on axis {} are [{}, {}); give an end that is from 0 to 2^63 - 1 beyond "
              "the beginning",
              axis, begin, end);
}

void check_upper_bound(Index lower, Index extent, int axis) {
  if (Index end = 0; !__builtin_add_overflow(lower, extent, &end)) return;
  throw_error(ErrorCode::invalid_argument,
              "{} indices from {} on axis {} would pass 2^63 - 1; give a lower bound", extent,
              lower, axis);
}

void check_zero_based(const char* call, const RawArray& array, Index lower) {
  if (lower == 0) return;
  throw_error(
      ErrorCode::invalid_argument,
      "{}: {} is indexed from {}, but this call counts from 0; pass starting_at() the origin", call,
      describe_array(array.name()), lower);
}

void check_part(Index begin, Index end, Index lower, Index upper, int axis) {
  if (lower <= begin && begin <= end && end <= upper) return;
  throw_error(ErrorCode::invalid_argument, "Strided: [{}, {}) is not within [{}, {}) on axis {}",
              begin, end, lower, upper, axis);
}

void check_axis(int axis, int dimensions) {
  if (0 <= axis && axis < dimensions) return;
  throw_error(ErrorCode::invalid_argument, "Strided: there is no axis {} among {}", axis,
              dimensions);
}

Index checked_span(const Index* extents, const Index* strides, int dimensions,
                   const RawArray& storage) {
  for (int axis = 0; axis < dimensions; ++axis) {
    if (strides[axis] >= 0) continue;
    throw_error(ErrorCode::invalid_argument, "Strided: the stride of axis {} is {}, below zero",
                axis, strides[axis]);
  }
  if (std::find(extents, extents + dimensions, 0) != extents + dimensions) return 0;
  __int128_t span = 1;
  for (int axis = 0; axis < dimensions && span <= storage.size(); ++axis) {
    span += __int128_t{extents[axis] - 1} * strides[axis];
  }
  if (span <= storage.size()) return static_cast<Index>(span);
  throw_error(ErrorCode::invalid_argument,
              "Strided: extents ({}) with strides ({}) reach beyond the {} elements of {}",
              fmt::join(extents, extents + dimensions, ", "),
              fmt::join(strides, strides + dimensions, ", "), storage.size(),
              describe_array(storage.name()));
}

void set_column_major(Index* strides, const Index* extents, int dimensions, Index leading) {
  if (leading != 0 && leading < extents[0]) {
    throw_error(ErrorCode::invalid_argument,
                "column_major: the leading dimension is {}, but a column has {} elements", leading,
                extents[0]);
  }
  strides[0] = 1;
  for (int axis = 1; axis < dimensions; ++axis) {
    const Index length = axis == 1 && leading != 0 ? leading : extents[axis - 1];
    // No array is that long, so checked_span() refuses it wherever it matters.
    if (__builtin_mul_overflow(strides[axis - 1], length, &strides[axis]))
      strides[axis] = INT64_MAX;
  }
}

}  // namespace runnel::detail
