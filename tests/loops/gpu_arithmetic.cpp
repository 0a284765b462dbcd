// Arithmetic that only a GPU's kernels use, checked on the CPU.
#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <random>
#include <runnel/atomic.hpp>
#include <runnel/detail/box_domain.hpp>
#include <vector>

namespace {

namespace rn = runnel;
using rn::Index;

TEST(Divisor, GivesExactQuotientsUpToTheLargestDividend) {
  std::mt19937_64 random(1);
  for (int bits = 0; bits < 63; ++bits) {
    const std::uint64_t power = std::uint64_t{1} << bits;
    for (const std::uint64_t value : {power, power + 1, power + random() % power, 2 * power - 1}) {
      const auto divisor = rn::detail::make_divisor(static_cast<Index>(value));
      for (const std::uint64_t most : {~std::uint64_t{0} >> 1, ~std::uint64_t{0} >> 33}) {
        if (value > most) continue;
        const std::uint64_t multiple = most / value * value;
        for (const auto n :
             {0 * most, value - 1, value, random() & most, multiple - 1, multiple, most}) {
          ASSERT_EQ(divisor.quotient(n), n / value) << n << " / " << value;
          if (most >> 32 != 0) continue;
          ASSERT_EQ(divisor.quotient(static_cast<std::uint32_t>(n)), n / value)
              << n << " / " << value;
        }
      }
    }
  }
}

/// Returns how the box was shared out.
template <int N>
rn::detail::Tiling expect_slots_cover(rn::Box<N> box, Index run = 1) {
  rn::detail::TiledBox<N> tiled(box);
  EXPECT_EQ(tiled.tiling.run, run);
  std::vector<char> visits(box.volume());
  char* const counts = visits.data();
  Index strays = 0;
  for (Index slot = 0; slot < tiled.slots; ++slot) {
    tiled.visit_slot(slot, [&](const rn::Point<N>& point) {
      Index rank = 0;
      for (int axis = 0; axis < N; ++axis) {
        const Index offset = point.values[axis] - box.begin.values[axis];
        const Index extent = box.end.values[axis] - box.begin.values[axis];
        if (offset < 0 || offset >= extent) return void(++strays);
        rank = rank * extent + offset;
      }
      ++counts[rank];
    });
  }
  EXPECT_EQ(strays, 0);
  EXPECT_TRUE(visits == std::vector<char>(box.volume(), 1));
  EXPECT_LE(tiled.slots, box.volume() + box.volume() / 7);
  return tiled.tiling;
}

TEST(TiledBox, HasEachPointInOneSlot) {
  constexpr Index last = std::numeric_limits<Index>::max();
  EXPECT_EQ(expect_slots_cover(rn::Box<2>({-3, last - 61}, {200, last})).height_bits, 3);
  EXPECT_EQ(expect_slots_cover(rn::Box<2>({0, 0}, {1000, 3})).width_bits, 0);
  EXPECT_EQ(expect_slots_cover(rn::Box<3>({1, 1, 1}, {4, 20, 64})).height_bits, 2);
  expect_slots_cover(rn::Box<3>({0, 5, 0}, {17, 6, 33}));
  expect_slots_cover(rn::Box<4>({1, -2, 3, -4}, {4, 1, 18, 27}));
  expect_slots_cover(rn::Box<2>({0, 9}, {5, 2}));
  expect_slots_cover(rn::Box<2>({last - 2101, -7}, {last, 1000}), 2);
}

TEST(TiledBox, ReachesTheCornersOfAHugeBox) {
  const rn::Box<3> box({-5, 0, 7}, {1'000'000, 4096, 7 + 2048});
  const rn::detail::TiledBox<3> tiled(box);
  std::vector<rn::Point<3>> points;
  const auto note = [&](const rn::Point<3>& point) { points.push_back(point); };
  tiled.visit_slot(0, note);
  tiled.visit_slot(tiled.slots - 1, note);
  ASSERT_EQ(points.size(), 8 + 5);
  EXPECT_EQ(points.front(), box.begin);
  EXPECT_EQ(points[7], rn::Point<3>(2, 0, 7));
  EXPECT_EQ(points.back(), rn::Point<3>(999'999, 4095, 2054));
  EXPECT_EQ(rn::detail::BoxDomain<3>(box)(box.volume() - 2), rn::Point<3>(999'999, 4095, 2053));
}

template <rn::detail::Extreme Wanted, class T>
void expect_extremes_by_bits() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values{0, Limits::denorm_min(), 1, 2.5, Limits::infinity(), Limits::quiet_NaN()};
  for (const T value : std::vector(values)) values.push_back(-value);
  const auto same = [](T a, T b) {
    return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
  };
  for (const T old : values) {
    for (const T value : values) {
      T target = old;
      EXPECT_TRUE(same(rn::detail::atomic_extreme_by_bits<Wanted>(target, value), old));
      EXPECT_TRUE(same(target, rn::detail::extreme_of<Wanted>(old, value))) << old << ", " << value;
    }
  }
}

TEST(AtomicExtremes, OrderFloatingPointNumbersByTheirBits) {
  using rn::detail::Extreme;
  expect_extremes_by_bits<Extreme::least, float>();
  expect_extremes_by_bits<Extreme::greatest, float>();
  expect_extremes_by_bits<Extreme::least, double>();
  expect_extremes_by_bits<Extreme::greatest, double>();
}

}  // namespace
