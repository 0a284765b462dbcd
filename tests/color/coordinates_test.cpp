#include <cfloat>

#include "color/model.hpp"
#include "runnel/partitioning.hpp"

namespace runnel::color_test {
namespace {

std::vector<int> bisected(const std::vector<double>& places, Index axes, Index pieces,
                          const ColoringOptions& options = {}) {
  return listed(color_by_coordinates(rows_of(places, axes), pieces, options));
}

TEST(Coordinates, AnyNumberOfPiecesIsBalanced) {
  const std::vector<double> weights = uniform(3000, 1);
  for (const Index axes : {1, 2, 3}) {
    const std::vector<double> places = uniform(3000 * axes, 2, -1);
    for (const Index pieces : {1, 2, 3, 7, 64, 301, 5000}) {
      EXPECT_TRUE(is_balanced(bisected(places, axes, pieces), pieces)) << pieces;
      EXPECT_TRUE(is_balanced(bisected(places, axes, pieces, {.weights = Array<double>(weights)}),
                              pieces, weights))
          << pieces;
    }
  }
}

TEST(Coordinates, ASquareIsCutIntoSquares) {
  std::vector<short> places;
  for (short i = 0; i < 120 * 120; ++i) {
    places.insert(places.end(), {static_cast<short>(i / 120 - 50), static_cast<short>(i % 120)});
  }
  const std::vector<int> colors = listed(color_by_coordinates(rows_of(places, 2), 16));
  EXPECT_EQ(measured(lattice(120, 120), colors, 16).edge_cut, 6 * 120);
}

TEST(Coordinates, PointsOfOneAxisAreCutInOrder) {
  const Array<float> places(std::vector<float>{5, -0.0F, 3, 1e30F, -2, 4});
  EXPECT_EQ(listed(color_by_coordinates(places, 3)), (std::vector{2, 0, 1, 2, 0, 1}));
}

TEST(Coordinates, SharedCoordinatesAndSharedPlacesAreBalancedToo) {
  for (const double distinct : {1, 2, 5}) {
    std::vector<double> places = uniform(3 * 2000, 3);
    for (double& x : places) x = std::floor(x * distinct);
    for (const Index pieces : {3, 13, 700}) {
      EXPECT_TRUE(is_balanced(bisected(places, 3, pieces), pieces)) << distinct << " " << pieces;
    }
  }
}

TEST(Coordinates, NoScaleIsTooLargeOrTooSmall) {
  std::vector<double> places = {-DBL_MAX, DBL_MAX, 0, DBL_TRUE_MIN, -DBL_TRUE_MIN};
  for (int exponent = -1070; exponent < 1020; exponent += 9) {
    places.push_back(std::ldexp(1.0, exponent));
  }
  const Index count = std::ssize(places);
  const std::vector<int> colors = bisected(places, 1, count);
  for (Index i = 0; i < count; ++i) {
    EXPECT_EQ(colors[i], std::ranges::count_if(places, [&](double x) { return x < places[i]; }));
  }
  for (const double weight : {DBL_MAX, DBL_TRUE_MIN}) {
    const Array<double> weights(std::vector<double>(count, weight));
    EXPECT_TRUE(is_balanced(bisected(places, 1, 5, {.weights = weights}), 5)) << weight;
  }
}

TEST(Coordinates, HeavyPointsAndWeightlessOnesStayWithinTheBound) {
  std::vector<double> weights = uniform(2000, 4);
  for (double& weight : weights) weight = weight < 0.5 ? 0 : weight < 0.995 ? 1 : 150;
  for (const Index pieces : {2, 9, 40}) {
    const auto colors = bisected(uniform(4000, 5), 2, pieces, {.weights = Array<double>(weights)});
    EXPECT_TRUE(is_balanced(colors, pieces, weights)) << pieces;
  }
}

TEST(Coordinates, NeitherTheDeviceNorTheOrderMatters) {
  constexpr Index count = 40'000;
  std::vector<double> places = uniform(2 * count, 6), weights = uniform(count, 7);
  for (Index i = 0; i < count; ++i) places[2 * i] = std::floor(8 * places[2 * i]);
  const std::vector<int> forward = bisected(places, 2, 11, {.weights = Array<double>(weights)});
  std::ranges::reverse(weights);
  std::ranges::reverse(places);
  for (Index i = 0; i < count; ++i) std::swap(places[2 * i], places[2 * i + 1]);
  std::vector<int> backward =
      bisected(places, 2, 11, {.weights = Array<double>(weights), .device = Device()});
  std::ranges::reverse(backward);
  EXPECT_TRUE(forward == backward);
}

TEST(Coordinates, PreviousColoursAreKeptWherePiecesAreTheSame) {
  const std::vector<double> places = uniform(2 * 5000, 8);
  for (const int pieces : {7, 400}) {
    std::vector<int> shifted = bisected(places, 2, pieces);
    for (int& color : shifted) color = (3 * color + 2) % pieces;
    std::vector<int> previous = shifted;
    previous[0] = -1;
    previous[1] = pieces;
    EXPECT_TRUE(bisected(places, 2, pieces, {.previous = Array<int>(previous)}) == shifted);
  }
}

TEST(Coordinates, UnrelatedPreviousColoursOnlyRenumberThePieces) {
  const std::vector<double> places = uniform(9000, 8);
  const std::vector<int> previous = random_colors(9000, 100), plain = bisected(places, 1, 100);
  const std::vector<int> kept = bisected(places, 1, 100, {.previous = Array<int>(previous)});
  std::set<std::pair<int, int>> pairs;
  int gain = 0;
  for (std::size_t i = 0; i < plain.size(); ++i) {
    pairs.emplace(plain[i], kept[i]);
    gain += int{kept[i] == previous[i]} - int{plain[i] == previous[i]};
  }
  EXPECT_EQ(pairs.size(), 100U);
  EXPECT_TRUE(is_balanced(kept, 100));
  EXPECT_GT(gain, 100);
}

TEST(Coordinates, NoPointsGiveNoColours) {
  EXPECT_EQ(color_by_coordinates(Array<double, 2>({0, 3}), 4).size(), 0);
  EXPECT_EQ(color_by_coordinates(Array<double>(), 4, {.weights = Array<int>()}).size(), 0);
}

TEST(Coordinates, WhatMakesNoSenseIsRefused) {
  const auto with = [](const std::vector<double>& weights) {
    return [=] { bisected({1, 2, 3}, 1, 2, {.weights = Array<double>(weights)}); };
  };
  for (const double wrong : {-1.0, HUGE_VAL, std::nan("")}) {
    EXPECT_TRUE(refuses("weight 1 is negative, infinite or NaN", with({1, wrong, wrong})));
  }
  EXPECT_TRUE(refuses("all zero", with({0, -0.0, 0})));
  EXPECT_TRUE(refuses("2 weights for 3 points", with({1, 1})));
  for (const double wrong : {-HUGE_VAL, std::nan("")}) {
    EXPECT_TRUE(refuses("point 1 has a coordinate", [=] { bisected({0, 0, 1, wrong}, 2, 1); }));
  }
  EXPECT_TRUE(refuses("a row has 4", [] { bisected({1, 2, 3, 4}, 4, 2); }));
  EXPECT_TRUE(refuses("pieces, not 0", [] { bisected({1}, 1, 0); }));
  EXPECT_TRUE(refuses("pieces, not 1048577", [] { bisected({1}, 1, 1'048'577); }));
  EXPECT_TRUE(refuses("0 previous", [] { bisected({1}, 1, 2, {.previous = Array<int>()}); }));
  EXPECT_TRUE(refuses("one weight", [] {
    bisected({1}, 1, 2, {.weights = Array<int, 2>({1, 2})});
  }));
}

TEST(Colours, MayBeAnEnumeration) {
  enum class Material : signed char { vacuum = -1, air, steel };
  using enum Material;
  const Field field(Array<Material>(std::vector{steel, vacuum, air, steel}));
  const IndexSpace<> all = Box<>(0, 4);
  EXPECT_EQ(listed(partition_by_field(all, field, 2).points()), (std::vector<Index>{2, 0, 3}));
  EXPECT_EQ(listed(partition_by_field(all, field, std::vector{steel, vacuum}).points()),
            (std::vector<Index>{0, 3, 1}));
}

TEST(Images, TakeOneSet) {
  const Relation<> graph = table(Array<int>(lattice(3, 3)), 4);
  const IndexSpace<> all = Box<>(0, 9), corner = Box<>(0, 1);
  const IndexSpace<> beside = image(graph, corner, all);
  EXPECT_EQ(listed(beside.points()), (std::vector<Index>{1, 3}));
  EXPECT_EQ(listed(preimage(graph, beside, all).points()), (std::vector<Index>{0, 2, 4, 6}));
}

}  // namespace
}  // namespace runnel::color_test
