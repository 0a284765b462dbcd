// Lower bounds, strides and rows.
#include <gtest/gtest.h>

#include <numeric>
#include <runnel/runnel.hpp>
#ifdef __CUDACC__
#include <runnel/mdspan.hpp>
#endif

#include "loops/arrays.hpp"
#include "support/expect_error.hpp"

namespace layouts {

namespace rn = runnel;
using rn::Box;
using rn::Index;
using Ints = rn::Array<int>;

template <class Call>
testing::AssertionResult refused(const char* words, const Call& call) {
  return throws_error(rn::ErrorCode::invalid_argument, words, call);
}

/// Each element is its place.
template <int N>
rn::Array<int, N> numbered(const Box<N>& bounds) {
  rn::Array<int, N> array(bounds);
  const auto open = array.host_write();
  std::iota(open.begin(), open.end(), 0);
  return array;
}

template <class View>
struct Label {
  RUNNEL_FN void operator()(Index i, Index j) const { cells(i, j) = static_cast<int>(10 * i + j); }
  View cells;
};
template <class View>
void label(const Box<2>& box, const View& cells) {
  rn::Queue().parallel_for(box, Label<View>{cells});
}

TEST(LowerBounds, NumberTheElementsInEveryKindOfUse) {
  const Box<2> bounds({-1, 3}, {2, 5});
  rn::Array<int, 2> u(bounds);
  label(u.bounds(), u.overwrite());
  EXPECT_EQ(elements_of(u), (std::vector{-7, -6, 3, 4, 13, 14}));
  EXPECT_EQ(u.read().bounds(), bounds);
  EXPECT_EQ(u.host_read()(-1, 4), -6);
  EXPECT_EQ(u.slice(1, 2).host_read()(0, 3), 13);
  EXPECT_EQ(u.starting_at({1, 1}).host_read()(3, 2), 14);
  EXPECT_EQ(u.flat().host_read()[2], 3);
  EXPECT_EQ(u.clone().bounds(), bounds);
  u.resize(4);
  EXPECT_EQ(u.bounds(), Box<2>({-1, 3}, {3, 5}));
  EXPECT_EQ(u.host_read()(1, 4), 14);
}

TEST(LowerBounds, AreThePointsOfAField) {
  const auto targets = array_of<int>({4, 9, 4}).starting_at(-1);
  const rn::Partition<> sources({Box<>(-1, 0), Box<>(0, 1)});
  const auto found =
      rn::image(rn::pointers(rn::Field{targets}), sources, rn::IndexSpace<>(Box<>(0, 10)));
  EXPECT_TRUE(found[0] == rn::IndexSpace<>(Box<>(4, 5)));
  EXPECT_TRUE(found[1] == rn::IndexSpace<>(Box<>(9, 10)));
}

TEST(LowerBounds, AreRefusedWhereTheyWouldMislead) {
  const Ints from_one(Box<>(1, 4));
  EXPECT_TRUE(refused("[3, 2)", [] { Ints(Box<>(3, 2)); }));
  EXPECT_TRUE(refused("2^63", [] { Ints(Box<>(INT64_MIN, 0)); }));
  EXPECT_TRUE(refused("2^63", [&] { (void)from_one.starting_at(INT64_MAX - 2); }));
  EXPECT_TRUE(refused("not within [1, 4)", [&] { (void)from_one.slice(0, 2); }));
  EXPECT_TRUE(refused("indexed from 1", [&] { rn::gather(Ints(1), from_one, Ints(1)); }));
  EXPECT_TRUE(refused("indexed from 1", [&] { rn::table(from_one, 1); }));
  EXPECT_TRUE(refused("indexed from 1", [&] { rn::csr(Ints(2), from_one); }));
#ifndef NDEBUG
  EXPECT_TRUE(refused("0 is outside [1, 4)", [&] { (void)from_one.host_read()[0]; }));
#endif
}

TEST(Strided, WritesAFortranMatrixAndNotItsGaps) {
  std::vector<int> memory(8, -1);
  const auto storage = Ints::borrow(memory.data(), 8, rn::Device{}, {});
  const auto matrix = rn::column_major(storage, Box<2>({1, 1}, {3, 4}), 3);
  label(matrix.bounds(), matrix.write());
  EXPECT_EQ(matrix.host_read()(2, 3), 23);
  storage.give_back().wait();
  EXPECT_EQ(memory, (std::vector{11, 21, -1, 12, 22, -1, 13, 23}));
}

TEST(Strided, PartsAndComponentsKeepTheirCoordinates) {
  const Box<3> bounds({-1, 0, 2}, {3, 5, 5});
  for (int axis = 0; axis < 3; ++axis) {
    const auto array = numbered(bounds);
    const int a = axis == 0 ? 1 : 0, b = axis == 2 ? 1 : 2;
    const Box<2> inner({bounds.begin[a] + 1, bounds.begin[b]}, {bounds.end[a], bounds.end[b] - 1});
    label(inner, rn::Strided(array).component(axis, 2).part(inner).write());
    const auto found = array.host_read();
    for (int place = 0; place < 60; ++place) {
      const rn::Point<3> p(place / 15 - 1, place / 3 % 5, place % 3 + 2);
      const bool is_labelled = p[axis] == 2 && p[a] >= inner.begin[0] && p[b] < inner.end[1];
      ASSERT_EQ(found[p], is_labelled ? 10 * p[a] + p[b] : place) << axis << ", " << place;
    }
  }
}

TEST(Strided, IsOrderedAsTheSliceThatItSpans) {
  const rn::Strided all(numbered(Box<2>({0, 0}, {4, 3})));
  const auto last_rows = all.part(Box<2>({2, 1}, {4, 2}));
  EXPECT_EQ(elements_of(last_rows.storage()), (std::vector{7, 8, 9, 10}));
  const auto open = all.component(0, 1).host_write();
  open[2] = -5;
  EXPECT_EQ(last_rows.host_read()(3, 1), 10);
  EXPECT_TRUE(throws_error(rn::ErrorCode::invalid_state, "", [&] { all.host_read(); }));
  EXPECT_EQ(all.part(Box<2>({4, 3}, {4, 3})).storage().size(), 0);
}

TEST(Strided, RefusesToReachBeyondItsArray) {
  const Ints six(6);
  const Box<2> box({0, 0}, {2, 3});
  const auto matrix = rn::column_major(six, box);
  EXPECT_TRUE(refused("beyond the 6", [&] { rn::column_major(six, box, 3); }));
  EXPECT_TRUE(refused("beyond the 6", [&] { rn::column_major(six, box, INT64_MAX); }));
  EXPECT_TRUE(refused("leading dimension", [&] { rn::column_major(six, box, 1); }));
  EXPECT_TRUE(refused("below zero", [&] { rn::Strided<int, 2>(six, box, {-1, 1}); }));
  EXPECT_TRUE(refused("not within", [&] { (void)matrix.part(Box<2>({0, 0}, {3, 1})); }));
  EXPECT_TRUE(refused("outside [0, 3)", [&] { (void)matrix.component(1, 3); }));
  EXPECT_TRUE(refused("no axis 2", [&] { (void)matrix.component(2, 0); }));
}

TEST(Rows, AreGatheredAndScatteredWhole) {
  const auto from = numbered(Box<2>({0, 0}, {4, 3}));
  const Ints picks = array_of<int>({3, 0, 3});
  const rn::Array<int, 2> picked({3, 3}), sums({4, 3});
  rn::gather(picked, from, picks);
  EXPECT_EQ(elements_of(picked), (std::vector{9, 10, 11, 0, 1, 2, 9, 10, 11}));
  rn::scatter_add(sums, picked, picks);
  EXPECT_EQ(elements_of(sums), (std::vector{0, 1, 2, 0, 0, 0, 0, 0, 0, 18, 20, 22}));
  rn::scatter(sums, picked.slice(0, 1), array_of<int>({1}));
  EXPECT_EQ(sums.host_read()(1, 2), 11);

  EXPECT_TRUE(refused("extent of 4 on axis 0", [&] { rn::gather(sums, from, picks); }));
  EXPECT_TRUE(refused("array's 4 rows", [&] {
    rn::gather(picked, from, array_of<int>({0, 4, 0})).wait();
  }));
}

TEST(Rows, OfIndicesMakeATableAndAGather) {
  const auto corners = numbered(Box<2>({0, 0}, {2, 3}));
  const rn::Array<int, 2> values({2, 3});
  rn::gather(values, array_of<int>({5, 4, 3, 2, 1, 0}), corners);
  EXPECT_EQ(values.host_read()(1, 0), 2);
  const rn::Partition<> second({Box<>(1, 2)});
  EXPECT_TRUE(rn::image(rn::table(values), second, rn::IndexSpace<>(Box<>(0, 6)))[0] ==
              rn::IndexSpace<>(Box<>(0, 3)));
}

#ifdef __CUDACC__
struct CopyThroughMdspans {
  RUNNEL_FN void operator()(Index i, Index j) const {
    rn::as_mdspan(to)(i, j) = rn::as_mdspan(from)(i, j);
  }
  rn::View<int, 2> to;
  rn::StridedView<const int, 2> from;
};

TEST(Mdspan, HasTheViewsLayout) {
  const Box<2> box({0, 0}, {2, 3});
  const rn::Array<int, 2> to(Box<2>({1, 1}, {3, 4}));
  const auto from = rn::column_major(numbered(Box<>(0, 6)), box);
  rn::Queue().parallel_for(box, CopyThroughMdspans{to.overwrite(), from.read()});
  EXPECT_EQ(elements_of(to), (std::vector{0, 2, 4, 1, 3, 5}));
}
#endif

}  // namespace layouts
