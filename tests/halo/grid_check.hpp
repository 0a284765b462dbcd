// Checks any rank's block of a grid against the definition of its ghosts.
#pragma once

#include <gtest/gtest.h>

#include <random>

#include "runnel/runnel.hpp"

namespace runnel::halo_test {

template <int N>
struct GridCase {
  /// Blocks are often narrower than the ghosts, or empty.
  explicit GridCase(unsigned seed) {
    std::mt19937 random(seed);
    Index begin[N], end[N], ghosts[N];
    for (int axis = 0; axis < N; ++axis) {
      begin[axis] = static_cast<Index>(random() % 9) - 4;
      end[axis] = begin[axis] + 1 + static_cast<Index>(random() % (N < 3 ? 14 : 4));
      ghosts[axis] = static_cast<Index>(random() % (N < 4 ? 4 : 2));
      options.periodic[axis] = random() % 3 != 0;
    }
    points = {detail::point_of(begin), detail::point_of(end)};
    options.ghosts = detail::point_of(ghosts);
    options.corners = random() % 3 != 0;
  }

  /// The point's number in the whole grid, or -1 if an update is not to write it in that block.
  [[nodiscard]] Index number_of(const Point<N>& point, const Box<N>& block) const {
    using detail::coordinate;
    Index number = 0;
    int axes_outside = 0;
    for (int axis = 0; axis < N; ++axis) {
      const Index at = coordinate(point, axis), first = coordinate(points.begin, axis);
      const Index extent = coordinate(points.end, axis) - first;
      if (!options.periodic[axis] && (at < first || at >= first + extent)) return -1;
      axes_outside += at < coordinate(block.begin, axis) || at >= coordinate(block.end, axis);
      number = number * extent + (at - first + 4 * extent) % extent;
    }
    return axes_outside > 1 && !options.corners ? -1 : number;
  }

  static std::vector<Point<N>> points_of(const Box<N>& box) {
    const auto listed = IndexSpace<N>(box).points().host_read();
    return {listed.begin(), listed.end()};
  }

  void check(const Grid<N>& grid, bool overlaps) const {
    using Wide = std::array<float, 37>;  // It takes three rounds.
    const auto wide = [](Index number) {
      Wide value{};
      for (std::size_t i = 0; i < value.size(); ++i)
        value[i] = static_cast<float>(number * 50 + Index(i));
      return value;
    };
    const auto bytes = grid.template make_array<char>();
    const auto numbers = grid.template make_array<Index>();
    const auto wides = grid.template make_array<Wide>();
    {
      const auto byte = bytes.host_write();
      const auto number = numbers.host_write();
      const auto many = wides.host_write();
      std::fill(number.begin(), number.end(), -1);
      std::fill(byte.begin(), byte.end(), char(-1));
      std::fill(many.begin(), many.end(), wide(-1));
      for (const Point<N>& point : points_of(grid.owned())) {
        number[point] = number_of(point, grid.owned());
        byte[point] = static_cast<char>(number[point]);
        many[point] = wide(number[point]);
      }
    }
    // Whole planes of a lone array go straight from the messages into a device's copy.
    const auto alone = numbers.clone();
    grid.update(alone);
    int calls = 0;
    if (overlaps) {
      grid.update_while({bytes, wides, numbers}, [&] { ++calls; });
    } else {
      grid.update({bytes, wides, numbers});
    }
    EXPECT_EQ(calls, overlaps ? 1 : 0);
    const auto byte = bytes.host_read();
    const auto number = numbers.host_read();
    const auto many = wides.host_read();
    EXPECT_TRUE(std::ranges::equal(alone.host_read(), number));
    for (const Point<N>& point : points_of(grid.bounds())) {
      const Index expected = number_of(point, grid.owned());
      ASSERT_EQ(number[point], expected);
      ASSERT_EQ(byte[point], static_cast<char>(expected));
      ASSERT_TRUE(many[point] == wide(expected));
    }

    std::vector<Box<N>> parts(grid.rim().begin(), grid.rim().end());
    parts.push_back(grid.interior());
    Index volume = 0;
    for (const Box<N>& part : parts) volume += part.volume();
    EXPECT_EQ(volume, grid.owned().volume());
    EXPECT_TRUE(IndexSpace<N>::from_boxes(parts) == IndexSpace<N>(grid.owned()));
  }

  Box<N> points;
  GridOptions<N> options;
};

}  // namespace runnel::halo_test
