#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <limits>
#include <runnel/atomic.hpp>
#include <runnel/queue.hpp>

#include "loops/affine.hpp"
#include "support/effort.hpp"

namespace {

namespace rn = runnel;
using rn::Index;

/// Adds each point's place in the box, plus one, to its cell.
template <int N>
struct MarkPoint {
  RUNNEL_FN void operator()(rn::Point<N> point) const {
    Index place = 0;
    for (int axis = 0; axis < N; ++axis) {
      const Index begin = rn::detail::coordinate(box.begin, axis);
      place = place * (rn::detail::coordinate(box.end, axis) - begin) +
              (rn::detail::coordinate(point, axis) - begin);
    }
    rn::atomic_add(cells[place], place + 1);
  }
  rn::Box<N> box;
  rn::View<Index> cells;
};

template <int N>
void expect_each_point_once(rn::Box<N> box, Index volume, int block_size = 0) {
  const rn::Array<Index> cells(volume + 1);
  rn::Queue().parallel_for(box, MarkPoint<N>{box, cells.write()}, {.block_size = block_size});
  const auto marks = cells.host_read();
  for (Index place = 0; place < volume; ++place) ASSERT_EQ(marks[place], place + 1);
  EXPECT_EQ(marks[volume], 0);
}

TEST(Loop, VisitsEachPointOfABoxOnce) {
  constexpr Index far = Index{1} << 40;
  for (const Index count : {0, 1, 31, 33, 257, 100'003}) {
    expect_each_point_once(rn::Box<>(far, far + count), count);
  }
  for (const int block_size : {32, 96, 1024}) {
    expect_each_point_once(rn::Box<>(-5000, 5001), 10'001, block_size);
  }
  expect_each_point_once(rn::Box<2>({-3, far}, {200, far + 77}), 203 * 77);
  expect_each_point_once(rn::Box<3>({0, 5, 0}, {17, 6, 300}), 17 * 300);
  expect_each_point_once(rn::Box<4>({1, -2, 3, -4}, {8, 9, 10, 11}), 7 * 11 * 7 * 15);
  expect_each_point_once(rn::Box<2>({0, 9}, {5, 2}), 0);
  // A GPU covers these with tiles, and gives each thread several points of the last.
  expect_each_point_once(rn::Box<3>({1, 1, 1}, {4, 32, 64}), 3 * 31 * 63, 96);
  if (!rn::Queue().device().is_gpu()) return;
  expect_each_point_once(rn::Box<3>({-1, 0, 0}, {200, 127, 255}), 201 * 127 * 255);
}

static_assert(rn::Box<3>({-1, 0, 2}, {2, 5, 9}).volume() == 105);
static_assert(rn::Box<2>({4, 4}, {2, 2}).volume() == 0 && rn::Box<>(3, 8).volume() == 5);

struct Rank {
  RUNNEL_FN std::uint64_t operator()(Index i) const { return i; }
};

struct NoteLast {
  RUNNEL_FN void operator()(Index i) const {
    if (i % (Index{1} << 30) == 0) rn::atomic_add(total[0], i + 1);
  }
  rn::View<Index> total;
};

TEST(Loop, CountsPast32BitsAreExact) {
  const rn::Queue queue;
  const rn::DeviceKind kind = queue.device().kind();
  if (scaled(10) < 10 && !queue.device().is_gpu()) GTEST_SKIP() << "it cannot be made shorter";
  constexpr Index stride = Index{1} << 30;
  for (const Index count : {Index{1} << 31, (Index{1} << 32) + 1, Index{5'000'000'000}}) {
    // Only the way to the host's loops differs there, and one count covers that.
    if (kind == rn::DeviceKind::emulated && count != 4 * stride + 1) continue;
    const rn::Array<Index> total(1);
    queue.parallel_for(count, NoteLast{total.write()});
    const Index noted = (count - 1) / stride + 1;
    EXPECT_EQ(total.host_read()[0], noted * (noted - 1) / 2 * stride + noted);
    EXPECT_EQ(queue.reduce(count, std::uint64_t{0}, rn::Sum{}, Rank{}).get(),
              static_cast<std::uint64_t>(count / 2) * (count - 1 + count % 2));
  }
}

TEST(Reduce, BeginsAbove32BitsAndGivesItsIdentityForNothing) {
  constexpr Index far = Index{1} << 33;
  const rn::Queue queue;
  EXPECT_EQ(queue.reduce(rn::Box<>(far, far + 3), std::uint64_t{0}, rn::Sum{}, Rank{}).get(),
            3U * far + 3);
  EXPECT_EQ(queue.reduce(0, ~std::uint64_t{0}, rn::Min{}, Rank{}).get(), ~std::uint64_t{0});
}

struct Wave {
  RUNNEL_FN double operator()(Index i) const {
    return static_cast<double>((i * 7919 + 13) % 1009) / 3;
  }
};

struct IndexedWave {
  RUNNEL_FN rn::Indexed<double> operator()(Index i) const { return {Wave{}(i), i}; }
};

TEST(Reduce, FindsExtremesAndTheirFirstPlaces) {
  const rn::Queue queue;
  constexpr double infinity = std::numeric_limits<double>::infinity();
  for (const Index count : {1, 100, 300'007}) {
    Index least = 0;
    Index most = 0;
    for (Index i = 0; i < count; ++i) {
      if (Wave{}(i) < Wave{}(least)) least = i;
      if (Wave{}(i) > Wave{}(most)) most = i;
    }
    EXPECT_EQ(queue.reduce(count, infinity, rn::Min{}, Wave{}).get(), Wave{}(least));
    EXPECT_EQ(queue.reduce(count, -infinity, rn::Max{}, Wave{}).get(), Wave{}(most));
    using Found = rn::Indexed<double>;
    EXPECT_EQ(queue.reduce(count, Found{infinity, -1}, rn::ArgMin{}, IndexedWave{}).get().index,
              least);
    EXPECT_EQ(queue.reduce(count, Found{-infinity, -1}, rn::ArgMax{}, IndexedWave{}).get().index,
              most);
  }
  EXPECT_EQ(queue.reduce(0, infinity, rn::Min{}, Wave{}).get(), infinity);
}

TEST(Reduce, IsRepeatableBitForBit) {
  const rn::Queue queue;
  const double first = queue.reduce(1'000'003, 0.0, rn::Sum{}, Wave{}).get();
  EXPECT_NEAR(first, 1'000'003 * 168.0, 1000);
  for (int repeat = 0; repeat < 10; ++repeat) {
    EXPECT_EQ(rn::Queue().reduce(1'000'003, 0.0, rn::Sum{}, Wave{}).get(), first);
  }
}

struct AffineAtPoint {
  RUNNEL_FN Affine operator()(rn::Point<2> point) const {
    const auto [i, j] = point;
    return {static_cast<std::uint16_t>(2 * (i + 3 * j) + 1), static_cast<std::uint16_t>(i * i + j),
            1};
  }
};

TEST(Reduce, KeepsTheOrderForTheUsersOwnOperation) {
  const rn::Queue queue;
  for (const Index rows : {0, 1, 13, 1000, 200'001}) {
    Affine expected{1, 0, 0};
    for (Index i = 0; i < rows * 7; ++i)
      expected = Compose{}(expected, AffineAtPoint{}({i / 7, i % 7}));
    for (const int block_size : {0, 32, 1024}) {
      const Affine found = queue
                               .reduce(rn::Box<2>({0, 0}, {rows, 7}), Affine{1, 0, 0}, Compose{},
                                       AffineAtPoint{}, {.block_size = block_size})
                               .get();
      EXPECT_EQ(found.shift, expected.shift) << rows;
      EXPECT_EQ(found.terms, expected.terms) << rows;
    }
  }
}

static_assert(!rn::detail::converts_losslessly<double, int>);
static_assert(!rn::detail::converts_losslessly<double, float>);
static_assert(!rn::detail::converts_losslessly<Index, int>);
static_assert(rn::detail::converts_losslessly<int, double>);
static_assert(rn::detail::converts_losslessly<bool, Index>);

template <class T>
struct UseAtomics {
  RUNNEL_FN void operator()(Index i) const {
    const auto value = static_cast<T>(i - 500);
    rn::atomic_add(cells[0], value);
    rn::atomic_min(cells[1], value);
    rn::atomic_max(cells[2], value);
    rn::atomic_add(cells[4], rn::atomic_exchange(cells[3], value));
    if (rn::atomic_compare_exchange(cells[5], 0, 1) == 0) rn::atomic_add(cells[6], 1);
  }
  rn::View<T> cells;
};

template <class T>
void expect_exact_atomics() {
  const rn::Array<T> cells(7);
  rn::Queue().parallel_for(2000, UseAtomics<T>{cells.write()});
  const auto found = cells.host_read();
  EXPECT_EQ(found[0], 999'000);
  EXPECT_EQ(found[1], -500);
  EXPECT_EQ(found[2], 1499);
  EXPECT_EQ(found[3] + found[4], 999'000);
  EXPECT_EQ(found[6], 1);
}

TEST(Atomics, LoseNoUpdate) {
  expect_exact_atomics<int>();
  expect_exact_atomics<Index>();
  expect_exact_atomics<float>();
  expect_exact_atomics<double>();
}

struct UseBits {
  RUNNEL_FN void operator()(Index i) const {
    const std::uint64_t bit = std::uint64_t{1} << (i % 61);
    if ((rn::atomic_or(cells[0], bit) & bit) == 0) rn::atomic_add(cells[3], 1);
    if ((rn::atomic_and(cells[1], ~bit) & bit) != 0) rn::atomic_add(cells[3], 100);
    rn::atomic_xor(cells[2], bit);
    rn::atomic_max(cells[4], bit << 3);
  }
  rn::View<std::uint64_t> cells;
};

TEST(Atomics, SetClearAndFlipBits) {
  constexpr std::uint64_t all = ~std::uint64_t{0};
  const rn::Array<std::uint64_t> cells(std::array<std::uint64_t, 5>{0, all, 0, 0, 0});
  rn::Queue().parallel_for(61 * 40 + 3, UseBits{cells.write()});
  const auto found = cells.host_read();
  EXPECT_EQ(found[0], all >> 3);
  EXPECT_EQ(found[1], all << 61);
  EXPECT_EQ(found[2], 7U);
  EXPECT_EQ(found[3], 61U * 101);
  EXPECT_EQ(found[4], all << 63);
}

template <std::size_t Bytes>
void expect_fill_and_copy() {
  using Element = std::array<unsigned char, Bytes>;
  Element value{};
  for (std::size_t at = 0; at < Bytes; ++at) value[at] = static_cast<unsigned char>(at + 1);
  const rn::Queue queue;
  const rn::Array<Element> from(100);
  const rn::Array<Element> to(100);
  queue.fill(from.slice(3, 90), value);
  queue.copy(to.slice(1, 96), from.slice(0, 95));
  const auto found = to.host_read();
  for (Index i = 0; i < 100; ++i) ASSERT_EQ(found[i], 4 <= i && i < 91 ? value : Element{}) << i;
}

TEST(FillAndCopy, WorkForAnySizeAndAlignment) {
  expect_fill_and_copy<1>();
  expect_fill_and_copy<3>();
  expect_fill_and_copy<8>();
  expect_fill_and_copy<24>();
  expect_fill_and_copy<1000>();
}

Index sum_through_lambdas(const rn::Queue& queue) {
  const rn::Array<Index, 2> grid({30, 40});
  const auto cells = grid.overwrite();
  queue.parallel_for(rn::Box<2>({0, 0}, {30, 40}),
                     [=] RUNNEL_FN(rn::Point<2> p) { cells[p] = p[0]; });
  const auto values = grid.read();
  const auto total =
      queue.reduce(30, Index{0}, rn::Sum{}, [=] RUNNEL_FN(Index i) { return values(i, 39); });
  const rn::Array<Index> doubled(1);
  const auto first = total.read();
  const auto result = doubled.overwrite();
  queue.single([=] RUNNEL_FN() { result[0] = 2 * first[0]; });
  return doubled.host_read()[0];
}

TEST(Lambdas, ServeAsBodiesAndReadAFutureOnTheDevice) {
  EXPECT_EQ(sum_through_lambdas(rn::Queue()), 870);
}

Index sum_by_coordinates(const rn::Queue& queue) {
  const rn::Array<Index, 3> grid({2, 3, 4});
  const auto cells = grid.overwrite();
  queue.parallel_for(rn::Box<3>({0, 0, 0}, {2, 3, 4}), [=] RUNNEL_FN(Index i, Index j, Index k) {
    cells(i, j, k) = 100 * i + 10 * j + k;
  });
  const auto values = grid.read();
  const auto on_face = [=] RUNNEL_FN(Index j, Index k) { return values(1, j, k); };
  return queue.reduce(rn::Box<2>({2, 0}, {3, 2}), Index{0}, rn::Sum{}, on_face).get();
}

TEST(Lambdas, MayTakeCoordinatesOneByOne) { EXPECT_EQ(sum_by_coordinates(rn::Queue()), 120 + 121); }

}  // namespace
