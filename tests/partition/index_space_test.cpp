#include <algorithm>

#include "partition/setting.hpp"

namespace runnel::test {
namespace {

static_assert(std::ranges::random_access_range<Partition<2>>);

template <int N>
void check_queries(const IndexSpace<N>& space, const Model& model, const Block& world, Dice& dice) {
  EXPECT_EQ(space.volume(), std::ssize(model));
  EXPECT_TRUE(same(space, model));

  Block bounds{{}, {}};
  for (int axis = 0; axis < N && !model.empty(); ++axis) {
    const auto [least, most] = std::ranges::minmax(model, {}, [=](Spot at) { return at[axis]; });
    bounds.begin[axis] = least[axis];
    bounds.end[axis] = most[axis] + 1;
  }
  EXPECT_TRUE(space.bounds() == box_of<N>(bounds));

  Model covered;
  for (const Box<N>& box : space.boxes()) {
    Block block{spot_of<N>(box.begin), spot_of<N>(box.end)};
    std::fill(block.end.begin() + N, block.end.end(), 1);
    // In one dimension the boxes ascend and do not touch.
    ASSERT_TRUE(N > 1 || covered.empty() || covered.back()[0] + 1 < block.begin[0]);
    const Model spots = block.spots();
    covered.insert(covered.end(), spots.begin(), spots.end());
  }
  EXPECT_EQ(covered.size(), model.size());
  EXPECT_TRUE(same({sorted(covered)}, {model}));

  for (int probe = 0; probe < 200; ++probe) {
    Spot at = model.empty() || probe % 2 == 0 ? dice.spot(world) : model[dice.below(model.size())];
    if (probe % 3 == 0) at[dice.below(N)] += dice.below(3) - 1;
    const Index rank = has(model, at) ? std::ranges::lower_bound(model, at) - model.begin() : -1;
    ASSERT_EQ(space.rank(point_of<N>(at)), rank);
    ASSERT_EQ(space.contains(point_of<N>(at)), rank >= 0);
  }
}

template <int N>
void check_construction(int seed) {
  Dice dice(seed);
  const Block world = dice.world(N, dice.one_in(4) ? Index{1} << 60 : 300'000);
  const Sketch sketch = dice.sketch(world, dice.one_in(3) ? 150'000 : 3000);
  const Model model = sketch.model();
  std::vector<Point<N>> points;
  for (const Spot& spot : model) points.push_back(point_of<N>(spot));
  std::ranges::reverse(points);
  if (!points.empty()) points.push_back(points[0]);

  const IndexSpace<N> from_boxes = space_of<N>(sketch);
  const auto from_points = IndexSpace<N>::from_points(points);
  const IndexSpace<N> computed = resident(from_points);
  const auto restored = IndexSpace<N>::from_bytes((seed % 2 ? computed : from_boxes).to_bytes());
  for (const IndexSpace<N>& space : {from_boxes, from_points, computed, restored}) {
    check_queries(space, model, world, dice);
    EXPECT_TRUE(space == from_boxes && from_points == space);
  }
  if (model.empty()) return;
  Spot beyond = model.back();
  ++beyond[N - 1];
  points.front() = points.back() = point_of<N>(beyond);
  const auto moved = IndexSpace<N>::from_points(points);
  EXPECT_FALSE(moved == from_boxes || from_points == moved);
}

TEST(IndexSpace, AnswersEveryQueryAsBruteForceDoes) {
  for (int seed = 0; seed < scaled(12); ++seed) {
    SCOPED_TRACE(seed);
    check_construction<1>(seed);
    check_construction<2>(seed + 1000);
    check_construction<3>(seed + 2000);
    check_construction<4>(seed + 3000);
  }
}

TEST(IndexSpace, IsEmptyByDefaultAndFromAnEmptyBox) {
  for (const IndexSpace<>& space : {IndexSpace<>(), IndexSpace<>(Box<>{5, 2})}) {
    EXPECT_EQ(space.volume(), 0);
    EXPECT_TRUE(space.boxes().empty());
    EXPECT_FALSE(space.contains(0));
    EXPECT_EQ(space.points().size(), 0);
    EXPECT_TRUE(space == IndexSpace<>::from_points({}));
  }
}

TEST(IndexSpace, StoresEachChunkInItsSmallestEncoding) {
  const auto bytes_of = [](Index period, Index length) {
    std::vector<Box<>> boxes;
    for (Index at = 0; at < 65536; at += period) boxes.emplace_back(at, at + length);
    return resident(IndexSpace<>::from_boxes(boxes)).storage_bytes();
  };
  const std::size_t entries = bytes_of(1, 1);
  EXPECT_EQ(entries, 64U);
  EXPECT_EQ(bytes_of(64, 1) - entries, 1024U * 2);
  EXPECT_EQ(bytes_of(64, 30) - entries, 1024U * 4);
  EXPECT_EQ(bytes_of(2, 1) - entries, 8192U + 512);
}

TEST(Partition, ListsItsPiecesWithTheirVolumesAndOffsets) {
  const Partition<> cut = partition_equally(IndexSpace<>(Box<>{10, 20}), 3);
  const Partition<> listed({cut[2], IndexSpace<>(), cut[0], Box<>{-2, 0}});
  EXPECT_EQ(listed.volumes(), (std::vector<Index>{4, 0, 3, 2}));
  EXPECT_EQ(listed.offsets(), (std::vector<Index>{0, 4, 4, 7, 9}));
  const Array<Index> points = listed.points();
  EXPECT_TRUE(std::ranges::equal(points.host_read(),
                                 std::vector<Index>{16, 17, 18, 19, 10, 11, 12, -2, -1}));
  std::vector<Index> volumes;
  for (const IndexSpace<>& piece : listed) volumes.push_back(piece.volume());
  EXPECT_EQ(volumes, listed.volumes());
  EXPECT_EQ(Partition<>().offsets(), std::vector<Index>{0});
}

}  // namespace
}  // namespace runnel::test
