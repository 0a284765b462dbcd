#include "partition/setting.hpp"
#include "runnel/scratch_estimates.hpp"

namespace runnel::test {
namespace {

/// Scattered pointers and colours, large enough to need many tiles in the least scratch.
class Scratches : public testing::Test {
 protected:
  static constexpr Index count = 300'000;
  static constexpr Index colors = 40;

  void SetUp() override {
    if (on_host()) GTEST_SKIP() << "the host takes no scratch";
    Dice dice(5);
    std::vector<std::int32_t> color(count);
    std::vector<Index> pointer(count);
    for (Index i = 0; i < count; ++i) {
      color[i] = static_cast<std::int32_t>(dice.below(colors));
      pointer[i] = dice.below(count);
    }
    coloring = Field{placed(color)};
    relation = pointers(Field{placed(pointer)});
    owned = partition_by_field(points, coloring, colors);
    reached = image(relation, owned, points);
    reached.ready().wait();
  }

  using Call = std::function<Partition<>(const PartitionOptions&)>;

  /// Checks the contract of one operation, whose answer the other tests vouch for.
  static void check(const std::vector<ScratchEstimate>& estimates, const Call& call) {
    ASSERT_EQ(estimates.size(), 1U);
    const auto [device, lower, upper, alignment] = estimates[0];
    EXPECT_EQ(device, default_device());
    EXPECT_TRUE(0 < lower && lower <= 1U << 20 && lower < upper && upper % alignment == 0);
    const Partition<> pooled = call({});
    const Models expected = models_of(pooled);

    for (const std::size_t bytes : {upper, (lower + upper) / 2, lower, lower - 1}) {
      SCOPED_TRACE(bytes);
      const Array<std::byte> memory(static_cast<Index>(bytes), "scratch");
      memory.reserve(device);
      const auto allocations = device.counters().allocations;
      const Partition<> result = call({.scratch = {{device, memory}}, .results_on_host = true});
      const PartitionReport report = result.report();
      EXPECT_EQ(device.counters().allocations, allocations);
      EXPECT_EQ(report.path, bytes < lower ? PartitionPath::host : PartitionPath::device);
      EXPECT_EQ(report.reason.find("below the lower bound") != std::string::npos, bytes < lower);
      EXPECT_LE(report.peak_scratch_bytes, bytes);
      EXPECT_EQ(report.peak_scratch_bytes > 0, bytes >= lower);
      EXPECT_TRUE(bytes != upper || report.tiles == pooled.report().tiles);
      EXPECT_TRUE(same(result, expected));
    }
  }

  IndexSpace<> points = Box<>{0, count};
  Field<std::int32_t> coloring;
  Relation<> relation;
  Partition<> owned, reached;
};

TEST_F(Scratches, BoundByField) {
  check(by_field_scratch(points, coloring, colors),
        [&](const auto& options) { return partition_by_field(points, coloring, colors, options); });
}

TEST_F(Scratches, BoundTheImage) {
  for (const IndexSpace<>& within : {points, IndexSpace<>(Box<>{0, Index{1} << 62})}) {
    check(image_scratch(relation, owned, within),
          [&](const auto& options) { return image(relation, owned, within, options); });
  }
}

TEST_F(Scratches, BoundThePreimage) {
  for (const Partition<>& targets : {owned, reached}) {
    check(preimage_scratch(relation, targets, points),
          [&](const auto& options) { return preimage(relation, targets, points, options); });
  }
}

TEST_F(Scratches, BoundSetOperations) {
  check(set_scratch(owned, reached),
        [&](const auto& options) { return unite(owned, reached, options); });
}

TEST_F(Scratches, CarryInputSetsThatAreOnTheHost) {
  const Partition<> on_the_host = unite(owned, owned, {.results_on_host = true});
  const Models expected = models_of(reached);
  const Setting setting(Setting::lower_bound(), true);
  on_the_host.ready().wait();
  const auto allocations = default_device().counters().allocations;
  const Partition<> forward = image(relation, on_the_host, points, setting);
  const Partition<> backward = preimage(relation, on_the_host, points, setting);
  EXPECT_EQ(forward.report().path, PartitionPath::device);
  EXPECT_EQ(backward.report().path, PartitionPath::device);
  EXPECT_GT(forward.report().tiles, 1);
  EXPECT_EQ(default_device().counters().allocations, allocations);
  EXPECT_TRUE(same(forward, expected));
  EXPECT_TRUE(same(backward, models_of(preimage(relation, owned, points))));
}

TEST_F(Scratches, SufficeWhenOnePointReachesEveryPieceOrEveryPointOneTarget) {
  constexpr Index pieces = 30'000;
  const Setting setting(Setting::lower_bound(), false);
  const IndexSpace<> vast = Box<>{0, Index{1} << 62};
  const auto everything = ranges(Field{placed<Box<>>({{0, Index{1} << 61}})});
  EXPECT_EQ(preimage(everything, partition_equally(points, pieces), points, setting).volumes(),
            std::vector<Index>(pieces, 1));
  const auto one_target = pointers(Field{placed(std::vector<Index>(count, 77))});
  EXPECT_TRUE(same(image(one_target, owned, vast, setting), Models(colors, {{77}})));
}

TEST_F(Scratches, AreEstimatedWithoutWaiting) {
  UserEvent gate;
  const Partition<> pending = unite(owned, owned, {.after = gate.event()});
  const auto rough = rough_scratch(Operation::image, count, count, colors);
  const auto tight = image_scratch(relation, pending, points);
  EXPECT_EQ(set_scratch(pending).size(), 1U);
  gate.trigger();
  ASSERT_FALSE(rough.empty() || tight.empty());
  EXPECT_EQ(rough[0].device, default_device());
  EXPECT_LE(tight[0].upper_bound, rough[0].upper_bound);
  EXPECT_TRUE(image_scratch(pointers(Field{Array<int>(4)}), owned, points).empty());
}

TEST_F(Scratches, LeaveAResultOnItsDeviceUntilTheHostAsksForItsPoints) {
  const auto copied_out = [] { return default_device().counters().bytes_copied_out; };
  const auto before = copied_out();
  const Partition<> ghosts = subtract(image(relation, owned, points), owned);
  EXPECT_GT(ghosts.offsets().back(), count / 2);
  EXPECT_LT(copied_out() - before, 10'000U);
  EXPECT_FALSE(ghosts[0].boxes().empty());
  EXPECT_GT(copied_out() - before, ghosts[0].storage_bytes());
}

}  // namespace
}  // namespace runnel::test
