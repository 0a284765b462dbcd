// Cost follows the data, never the extent: none of these would finish otherwise.

#include <algorithm>
#include <limits>
#include <numeric>

#include "partition/setting.hpp"
#include "support/expect_error.hpp"

namespace runnel::test {
namespace {

constexpr Index most = std::numeric_limits<Index>::max();
constexpr Index least = std::numeric_limits<Index>::min();

PartitionOptions here() { return {.device = default_device()}; }

TEST(Extremes, EqualPiecesOfNearlyTheLargestSpaceTileIt) {
  for (const Box<> box : {Box<>{0, most}, Box<>{least, -1}, Box<>{least / 2, most / 2}}) {
    const Partition<> pieces = partition_equally(IndexSpace<>(box), 7, here());
    Index next = box.begin;
    for (const IndexSpace<>& piece : pieces) {
      ASSERT_EQ(piece.boxes().size(), 1U);
      EXPECT_EQ(piece.bounds().begin, next);
      EXPECT_LE(static_cast<std::uint64_t>(piece.volume() - most / 7), 1U);
      next = piece.bounds().end;
    }
    EXPECT_EQ(next, box.end);
    EXPECT_TRUE(union_of(pieces, here()) == IndexSpace<>(box));
  }
}

TEST(Extremes, PointersReachBothEndsOfTheLine) {
  const auto relation = pointers(Field{placed<Index>({least, most - 1, most, -1, least + 1})});
  const Partition<> all({IndexSpace<>(Box<>{0, 5})});
  EXPECT_TRUE(same(image(relation, all, IndexSpace<>(Box<>{0, most})), {{{most - 1}}}));
  EXPECT_TRUE(same(image(relation, all, IndexSpace<>(Box<>{least, -1})), {{{least}, {least + 1}}}));
  const Partition<> ends({Box<>{least, least + 2}, Box<>{most - 1, most}});
  EXPECT_TRUE(same(preimage(relation, ends, all[0]), {{{0}, {4}}, {{1}}}));
  EXPECT_TRUE(ends.is_disjoint());
}

TEST(Extremes, AnUnsignedPointerIsNeverTakenForANegativeOne) {
  const auto relation = pointers(Field{placed<std::uint64_t>({~0ULL, 2})});
  const Partition<> all({IndexSpace<>(Box<>{0, 2})});
  EXPECT_TRUE(same(image(relation, all, IndexSpace<>(Box<>{-5, 5})), {{{2}}}));
}

TEST(Extremes, AnAffineMapThatOverflowsReachesNothing) {
  const Partition<> sources({IndexSpace<>(Box<>{0, 17})});
  const auto reached = image(affine<1, 1>({Index{1} << 60}, 1), sources,
                             IndexSpace<>(Box<>{0, Index{1} << 61}), here());
  EXPECT_TRUE(same(reached, {{{1}, {(Index{1} << 60) + 1}}}));
  EXPECT_EQ(reached[0].volume(), 2);
}

TEST(Extremes, VastSourcesAndTargetsCostOnlyWhatTheFieldCovers) {
  const IndexSpace<> vast = Box<>{0, Index{1} << 62};
  const Partition<> quarters = partition_equally(vast, 4);
  const auto relation = pointers(Field{placed<Index>({Index{3} << 60, 5, Index{1} << 60})});
  EXPECT_EQ(image(relation, quarters, vast).volumes(), (std::vector<Index>{3, 0, 0, 0}));
  EXPECT_TRUE(same(preimage(relation, quarters, vast), {{{1}}, {{2}}, {}, {{0}}}));
}

TEST(Extremes, VastBoxesOfSeveralDimensionsCombine) {
  constexpr Index side = Index{1} << 14;
  const IndexSpace<4> a = Box<4>{{0, 0, 0, 0}, {side, side, side, side}};
  const IndexSpace<4> b = Box<4>{{1, 1, 1, 1}, {side + 1, side + 1, side + 1, side + 1}};
  const Index common = (side - 1) * (side - 1) * (side - 1) * (side - 1);
  const IndexSpace<4> either_box = unite(a, b, here());
  EXPECT_EQ(either_box.volume(), 2 * a.volume() - common);
  EXPECT_EQ(subtract(a, b, here()).volume(), a.volume() - common);
  EXPECT_EQ(either_box.rank({side, side, side, side}), either_box.volume() - 1);

  const std::vector<Point<4>> points = {{0, 0, 0, 0}, {0, 0, 0, side}, {side, side, side, side}};
  const auto reached =
      image(pointers(Field{placed(points)}), Partition<>({IndexSpace<>(Box<>{0, 3})}), either_box);
  EXPECT_TRUE(same(reached, {{{0, 0, 0, 0}, {side, side, side, side}}}));
  EXPECT_TRUE(
      same(subtract(IndexSpace<4>::from_points(points), either_box, here()), {{0, 0, 0, side}}));
}

TEST(Extremes, RangesOfBillionsOfPointsAreOneRunEach) {
  constexpr Index billion = 1'000'000'000;
  std::vector<Box<>> boxes;
  for (Index i = 0; i < 20'000; ++i) boxes.emplace_back(i * billion - 3, (i + 2) * billion);
  const auto relation = ranges(Field{placed(boxes)});
  const IndexSpace<> rows = Box<>{0, 20'000};
  const auto reached =
      image(relation, partition_equally(rows, 2), IndexSpace<>(Box<>{0, Index{1} << 60}));
  EXPECT_TRUE(reached[0] == IndexSpace<>(Box<>{0, 10'001 * billion}));
  EXPECT_TRUE(reached[1] == IndexSpace<>(Box<>{10'000 * billion - 3, 20'001 * billion}));
  EXPECT_EQ(preimage(relation, reached, rows).volumes(), (std::vector<Index>{10'002, 10'002}));
}

TEST(Extremes, RangesWithMoreRowsThanCanBeCountedAreRefused) {
  constexpr Index rows = Index{1} << 61;
  const Array<Box<2>> boxes(std::vector(8, Box<2>({0, 0}, {rows, 1})));
  const auto corners = IndexSpace<2>::from_points(std::vector<Point<2>>{{0, 0}, {rows - 1, 1}});
  const Partition<> sources({Box<>(0, 8)});
  EXPECT_TRUE(throws_error(ErrorCode::unsupported, "row by row", [&] {
    image(ranges(Field<Box<2>>(boxes)), sources, corners, here()).ready().wait();
  }));
}

TEST(Extremes, PiecesTooFarApartToUniteAreStillMadeDisjoint) {
  const auto just = [](Index point) { return IndexSpace<>::from_points(std::vector{point}); };
  const Partition<> pieces({just(least / 2), just(most / 2 + 1), just(0), just(least / 2)});
  EXPECT_FALSE(pieces.is_disjoint());
  EXPECT_EQ(make_disjoint(pieces, here()).volumes(), (std::vector<Index>{1, 1, 1, 0}));
}

TEST(Extremes, ManyPiecesAreScatteredOverMillionsOfPoints) {
  constexpr Index count = 300'000, colors = 2000, stride = 30;
  std::vector<Index> spread(count);
  std::vector<std::int32_t> color(count);
  Models expected(colors);
  for (Index i = 0; i < count; ++i) {
    spread[i] = i * stride;
    color[i] = static_cast<std::int32_t>(i % 7 == 0 ? 0 : i % colors);  // Piece 0 is crowded.
    expected[color[i]].push_back({i});
  }
  const IndexSpace<> points = Box<>{0, count};
  const auto relation = pointers(Field{placed(spread)});
  const auto pieces = partition_by_field(points, Field{placed(color)}, colors);
  const auto reached =
      make_disjoint(image(relation, pieces, IndexSpace<>(Box<>{0, count * stride})));
  EXPECT_TRUE(same(preimage(relation, reached, points), expected));
}

TEST(Extremes, SmallPiecesOfEveryLengthHaveImagesInAWideSpace) {
  const IndexSpace<> targets = Box<>{0, Index{1} << 31};
  // Pieces are sorted one by one, unless one is too long or a pointer leads outside.
  for (const auto& [longest, stray] : {std::pair{3456, false}, {3457, false}, {900, true}}) {
    std::vector<Index> reached;
    std::vector<std::int32_t> colors;
    Models expected;
    for (const int length : {0, 1, 2, 200, 384, 385, 0, 1152, 1153, longest, 70}) {
      Model& model = expected.emplace_back();
      for (Index i = 0; i < length; ++i) {
        const Index far = (Index{1} << 31) - 1 - i * i % 997 * 1'000'003;
        model.push_back({reached.emplace_back(i % 3 == 0 ? far : 65'000 + i * 7919 % 1500)});
        colors.push_back(static_cast<std::int32_t>(expected.size() - 1));
      }
      std::ranges::sort(model);
      model.erase(std::unique(model.begin(), model.end()), model.end());
    }
    if (stray) {
      reached.push_back(-1);
      colors.push_back(3);
    }
    const auto pieces = partition_by_field(IndexSpace<>(Box<>{0, std::ssize(colors)}),
                                           Field{placed(colors)}, std::ssize(expected));
    EXPECT_TRUE(same(image(pointers(Field{placed(reached)}), pieces, targets), expected));
  }
}

TEST(Extremes, DisjointPiecesTakeEveryEncodingInOnePass) {
  constexpr Index chunk = 65'536, count = 5 * chunk + 100, colors = 64;
  std::vector<std::int32_t> color(count);
  Models expected(colors);
  for (Index i = 0; i < count; ++i) {
    const Index by_chunk[] = {i % 65, 40, i / 45 % 64, i % 3 == 0 ? 63 : 31, i * i / 9 % 70, 32};
    color[i] = static_cast<std::int32_t>(by_chunk[i / chunk]);
    if (color[i] < colors && i >= 7) expected[color[i]].push_back({i});
  }
  const IndexSpace<> points = Box<>{7, count};
  const auto each = partition_equally(IndexSpace<>(Box<>{0, colors}), colors, here());
  for (const bool results_on_host : {false, true}) {
    const Setting setting(on_host() ? 1 : Setting::lower_bound(), results_on_host);
    EXPECT_TRUE(same(partition_by_field(points, Field{placed(color)}, colors, setting), expected));
    EXPECT_TRUE(same(preimage(pointers(Field{placed(color)}), each, points, setting), expected));
  }
}

TEST(Extremes, AFewTargetsInAVastSpaceAreReachedAgainAndAgain) {
  constexpr Index count = 600'000, far = Index{1} << 50;
  std::vector<Index> targets(count);
  std::vector<Box<>> boxes(count);
  for (Index i = 0; i < count; ++i) {
    targets[i] = i % 3 == 0 ? -1 : far + i % 3;
    if (i % 200'000 == 7) targets[i] = far + 5 + i / 200'000;
    boxes[i] = {targets[i], targets[i] + 1};
  }
  const Partition<> all({IndexSpace<>(Box<>{0, count})});
  const Models expected = {{{far + 1}, {far + 2}, {far + 5}, {far + 6}, {far + 7}}};
  for (const auto& relation : {pointers(Field{placed(targets)}), ranges(Field{placed(boxes)})}) {
    EXPECT_TRUE(same(image(relation, all, IndexSpace<>(Box<>{0, 2 * far})), expected));
  }
}

TEST(Extremes, TwoColoursAlternateOverAMillionPoints) {
  constexpr Index half = 500'000;
  std::vector<std::int32_t> values(2 * half);
  for (Index i = 1; i < 2 * half; i += 2) values[i] = 1;
  const IndexSpace<> points = Box<>{0, 2 * half};
  const auto pieces = partition_by_field(points, Field{placed(values)}, 2);
  EXPECT_EQ(pieces.volumes(), (std::vector{half, half}));
  EXPECT_EQ(pieces[1].rank(2 * half - 1), half - 1);
  EXPECT_TRUE(union_of(pieces) == points);
}

TEST(Extremes, AHundredThousandColoursAlternate) {
  constexpr Index colors = 100'000;
  std::vector<std::int32_t> values(3 * colors);
  for (Index i = 0; i < 3 * colors; ++i) values[i] = static_cast<std::int32_t>(i % colors);
  const IndexSpace<> points = Box<>{0, 3 * colors};
  const Field field{placed(values)};
  const auto pieces = partition_by_field(points, field, colors);
  Models thirds(colors), firsts(colors);
  for (Index k = 0; k < colors; ++k) {
    thirds[k] = {{k}, {k + colors}, {k + 2 * colors}};
    firsts[k] = {{k}};
  }
  EXPECT_TRUE(same(pieces, thirds));
  const auto reached = image(pointers(field), pieces, points);
  EXPECT_TRUE(same(reached, firsts));
  EXPECT_TRUE(same(preimage(pointers(field), pieces, points), thirds));
  EXPECT_TRUE(same(intersect(pieces, union_of(reached)), firsts));
}

}  // namespace
}  // namespace runnel::test
