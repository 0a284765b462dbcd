#include <algorithm>
#include <chrono>
#include <thread>

#include "partition/setting.hpp"
#include "runnel/atomic.hpp"
#include "support/blocked.hpp"
#include "support/gpu_sleep.hpp"

namespace runnel::test {
namespace {

template <int N>
struct PlaceByRank {
  SetView<N> set;
  View<Point<N>> points;
  View<int> visits;

  RUNNEL_FN void operator()(Point<N> point) const {
    const Index rank = set.rank(point);
    points[rank] = point;
    atomic_add(visits[rank], 1);
  }
};

template <int N>
struct CountMembers {
  SetView<N> set;

  RUNNEL_FN Index operator()(Point<N> point) const { return set.contains(point) ? 1 : 0; }
};

template <int N>
void check_loop(int seed) {
  Dice dice(seed);
  const Block world = dice.world(N, dice.one_in(4) ? Index{1} << 60 : 300'000);
  const std::vector<Sketch> sketches = dice.sketches(world, 2, 300'000);
  const Partition<N> given = partition_of<N>(sketches);
  const Partition<N> sets = dice.one_in(3) ? given : resident(given);
  const Models models = models_of(sketches);

  const Queue queue;
  const Array<Point<N>> points(std::ssize(models[1]));
  const Array<int> visits(points.size());
  queue.parallel_for(sets[1], PlaceByRank<N>{sets[1].view(), points.write(), visits.write()});
  Model seen;
  for (const Point<N>& point : points.host_read()) seen.push_back(spot_of<N>(point));
  EXPECT_TRUE(same({seen}, {models[1]}));
  EXPECT_EQ(std::ranges::count(visits.host_read(), 1), visits.size());
  EXPECT_EQ(queue.reduce(sets[0], Index{0}, Sum{}, CountMembers<N>{sets[1].view()}).get(),
            std::ssize(both(models[0], models[1])));
}

TEST(SetLoops, VisitEveryPointOnceAndKnowItsRank) {
  for (int seed = 0; seed < scaled(16); ++seed) {
    SCOPED_TRACE(seed);
    check_loop<1>(seed);
    check_loop<3>(seed + 1000);
  }
}

struct Itself {
  RUNNEL_FN Index operator()(Index point) const { return point; }
};

TEST(SetLoops, FollowAPendingSetThatHasBeenDropped) {
  const Queue queue;
  UserEvent gate;
  const Field field{placed<int>({1, 0, 1, 1})};
  const Future<Index> sum = queue.reduce(
      partition_by_field(IndexSpace<>(Box<>{0, 4}), field, 2, {.after = gate.event()})[1], Index{0},
      Sum{}, Itself{});
  EXPECT_FALSE(sum.event().done());
  gate.trigger();
  EXPECT_EQ(sum.get(), 0 + 2 + 3);
}

TEST(SetLoops, OverAnEmptySetKeepTheirPlaceAndGiveTheIdentity) {
  const Queue queue;
  for (const IndexSpace<>& empty : {IndexSpace<>(), resident(IndexSpace<>())}) {
    UserEvent gate;
    const Future<Index> sum =
        queue.reduce(empty, Index{0}, Sum{}, Itself{}, {.after = gate.event()});
    const Event loop = queue.parallel_for(empty, PlaceByRank<1>{empty.view(), {}, {}});
    EXPECT_TRUE(waits_for_user_event(loop));
    gate.trigger();
    loop.wait();
    EXPECT_EQ(sum.get(), 0);
  }
}

TEST(SetLoops, FailWithTheirSet) {
  UserEvent gate;
  const IndexSpace<> set = unite(IndexSpace<>(), IndexSpace<>(), {.after = gate.event()});
  const Future<Index> sum = Queue().reduce(set, Index{0}, Sum{}, Itself{});
  gate.fail(std::make_exception_ptr(std::runtime_error("no set")));
  EXPECT_TRUE(fails(ErrorCode::task_failed, "no set", [&] { (void)sum.get(); }));
}

TEST(SetLoops, LeaveTheSetOnItsDevice) {
  std::vector<Index> points;
  for (Index i = 0; i < 50'000; ++i) points.push_back(i * 100);
  const IndexSpace<> set = resident(IndexSpace<>::from_points(points));
  set.ready().wait();
  const auto before = default_device().counters().bytes_copied_out;
  EXPECT_EQ(Queue().reduce(set, Index{0}, Sum{}, CountMembers<1>{set.view()}).get(), 50'000);
  EXPECT_LT(default_device().counters().bytes_copied_out - before, 1000U);
}

struct PointSlowly {
  View<int> pointer;
  int target;
  RUNNEL_FN void operator()() const {
#ifdef RUNNEL_ON_GPU
    for (int nap = 0; nap < 40; ++nap) sleep_on_gpu(500'000);
#else
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
#endif
    pointer[0] = target;
  }
};

TEST(PartitionOrder, AnImageSeesAFillThatIsStillRunning) {
  const Array<int> pointer = placed<int>({0});
  const Partition<> source({IndexSpace<>(Box<>{0, 1})});
  // In the first round, loading the image's kernels may wait for the fill.
  for (const int target : {1, 2}) {
    Queue().single(PointSlowly{pointer.write(), target});
    EXPECT_TRUE(
        same(image(pointers(Field{pointer}), source, IndexSpace<>(Box<>{0, 3})), {{{target}}}));
  }
}

struct Stripes {
  View<std::uint8_t> colors;

  RUNNEL_FN void operator()(Index i) const { colors[i] = static_cast<std::uint8_t>(i % 3); }
};

struct Blocks {
  View<std::uint8_t> colors;

  RUNNEL_FN void operator()(Index i) const { colors[i] = static_cast<std::uint8_t>(i >> 30); }
};

TEST(SetLoops, CountPastTwoToTheThirtyTwoOnAGpu) {
  constexpr Index count = Index{9} << 29;
  const Device device = default_device();
  if (!device.is_gpu() || device.memory_bytes() < std::size_t{24} << 30) {
    GTEST_SKIP() << "this needs a GPU with 24 GiB";
  }
  const Queue queue;
  const IndexSpace<> points = Box<>{0, count};
  const Array<std::uint8_t> colors(count);
  queue.parallel_for(count, Stripes{colors.overwrite()});
  const Partition<> stripes = partition_by_field(points, Field{colors}, 3);
  EXPECT_EQ(stripes.volumes(), std::vector<Index>(3, count / 3));
  EXPECT_TRUE(same(image(pointers(Field{colors}), stripes, points), {{{0}}, {{1}}, {{2}}}));
  const IndexSpace<> two_thirds = unite(stripes[0], stripes[2]);
  EXPECT_EQ(queue.reduce(two_thirds, Index{0}, Sum{}, CountMembers<1>{stripes[2].view()}).get(),
            count / 3);
  EXPECT_EQ(queue.reduce(stripes[1], Index{0}, Sum{}, Itself{}).get(), count / 6 * (count - 1));

  queue.parallel_for(count, Blocks{colors.overwrite()});
  EXPECT_TRUE(partition_by_field(points, Field{colors}, 5)[4] == Box<>(Index{1} << 32, count));
}

}  // namespace
}  // namespace runnel::test
