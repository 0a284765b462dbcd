// Points and boxes of one to four dimensions.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "runnel/config.hpp"

namespace runnel {

namespace detail {
template <class T>
constexpr bool is_coordinate = std::is_convertible_v<T, Index> && !std::is_floating_point_v<T>;
}

/// Axes are indexed from 0, and `auto [i, j] = point` works.
template <int N>
struct Coordinates {
  Coordinates() = default;
  /// One integer for each axis.
  template <class... Integers>
  RUNNEL_FN constexpr Coordinates(const Integers&... integers) requires(
      sizeof...(Integers) == N && (detail::is_coordinate<Integers> && ...))
      : values{static_cast<Index>(integers)...} {}
  template <std::size_t Count>
  RUNNEL_FN constexpr Coordinates(const Index (&all)[Count]) requires(Count == N) : values{} {
    for (int axis = 0; axis < N; ++axis) values[axis] = all[axis];
  }

  Index values[N];

  RUNNEL_FN constexpr Index operator[](int axis) const { return values[axis]; }
  RUNNEL_FN constexpr Index& operator[](int axis) { return values[axis]; }

  template <std::size_t Axis>
  [[nodiscard]] RUNNEL_FN constexpr Index get() const {
    return values[Axis];
  }
  template <std::size_t Axis>
  RUNNEL_FN constexpr Index& get() & {
    return values[Axis];
  }

  RUNNEL_FN constexpr bool operator==(const Coordinates& other) const {
    for (int axis = 0; axis < N; ++axis) {
      if (values[axis] != other.values[axis]) return false;
    }
    return true;
  }
};

template <int N>
using Point = std::conditional_t<N == 1, Index, Coordinates<N>>;

namespace detail {

/// One coordinate of a point of any dimension.
RUNNEL_FN constexpr Index coordinate(Index point, int /*axis*/) { return point; }
template <int N>
RUNNEL_FN constexpr Index coordinate(const Coordinates<N>& point, int axis) {
  return point[axis];
}

}  // namespace detail

/// The points from `begin` up to but not including `end`; the last axis varies fastest.
template <int N = 1>
struct Box {
  static_assert(1 <= N && N <= 4, "a Box has one to four dimensions");

  Box() = default;
  RUNNEL_FN constexpr Box(Point<N> first, Point<N> past) : begin(first), end(past) {}
  RUNNEL_FN constexpr bool operator==(const Box& other) const {
    return begin == other.begin && end == other.end;
  }
  /// The number of points, which must be below 2^63. It is 0 if any axis ends before it begins.
  [[nodiscard]] RUNNEL_FN constexpr Index volume() const {
    using detail::coordinate;
    for (int axis = 0; axis < N; ++axis) {
      if (coordinate(end, axis) <= coordinate(begin, axis)) return 0;
    }
    Index points = 1;
    for (int axis = 0; axis < N; ++axis) points *= coordinate(end, axis) - coordinate(begin, axis);
    return points;
  }

  Point<N> begin, end;
};

}  // namespace runnel

/// @cond
template <int N>
struct std::tuple_size<runnel::Coordinates<N>> : std::integral_constant<std::size_t, N> {};

template <std::size_t Axis, int N>
struct std::tuple_element<Axis, runnel::Coordinates<N>> {
  using type = runnel::Index;
};
/// @endcond
