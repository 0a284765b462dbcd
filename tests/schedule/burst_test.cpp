// Kernels that come faster than they could be launched go out together, with no hint.
#include <numeric>
#include <random>

#include "schedule/fixture.hpp"

namespace schedule_test {
namespace {

using Sizes = std::vector<std::size_t>;

class Bursts : public Stepped {
 protected:
  void TearDown() override {
    go_away();
    Stepped::TearDown();
  }

  static std::unique_ptr<Work> holdable(int which = 0, const rn::Events& after = {}) {
    auto work = kernel(after, which);
    work->may_be_held = true;
    return work;
  }
  Event launch(std::unique_ptr<Work> work = holdable(), Clock::duration after_pause = 500ns) {
    clock.elapsed += after_pause;
    return submit(lane, std::move(work), nullptr, rn::Submission::batched);
  }
  /// The caller does something else, until no timer is left.
  void go_away() {
    while (!executor.timers.empty()) tick();
  }
  void tick() {
    clock.elapsed += executor.last_delay;
    ManualExecutor::run_one(executor.timers);
  }
  [[nodiscard]] std::size_t in_graphs() const {
    return std::accumulate(backend.graph_sizes.begin(), backend.graph_sizes.end(), std::size_t{0});
  }

  Lane& lane = in_order_lane();
};

TEST_F(Bursts, ALoneKernelIsNotDelayed) {
  for (int repeat = 0; repeat < 5; ++repeat) EXPECT_TRUE(is_on_stream(launch(holdable(), 6us)));
  for (int repeat = 0; repeat < 5; ++repeat) {
    finish_all();
    EXPECT_TRUE(is_on_stream(launch())) << "on a stream that is known to be idle";
  }
  EXPECT_TRUE(executor.timers.empty());
}

TEST_F(Bursts, WhatTheCallerLeavesBehindGoesOutAtTheTimersFirstTick) {
  const Event first = launch();
  const Event second = launch();
  EXPECT_TRUE(is_on_stream(first));
  EXPECT_FALSE(is_on_stream(second));
  EXPECT_EQ(executor.last_delay, BurstBatcher::shortest_period);
  tick();
  EXPECT_TRUE(is_ordered(first, second));
  go_away();

  launch();
  const Event later = launch();
  go_away();
  EXPECT_TRUE(is_on_stream(later)) << "after the timer had stopped";
}

class PassedBatches : public Bursts {
 protected:
  /// Launches until a batch has been set aside for the launch thread, and returns its last kernel.
  Event fill_a_batch() {
    Event last;
    for (Event next = launch(); executor.for_launch_thread.empty(); next = launch()) last = next;
    return last;
  }
  void SetUp() override {
    executor.has_spare = true;
    clock.elapsed += 1s;
  }
};

TEST_F(PassedBatches, GoOutOnTheLaunchThreadWhileTheNextFills) {
  const Event passed = fill_a_batch();
  const Event gathered = launch();
  EXPECT_FALSE(is_on_stream(passed));
  executor.run_all();
  EXPECT_TRUE(is_on_stream(passed));
  EXPECT_FALSE(is_on_stream(gathered));
  go_away();
  EXPECT_TRUE(is_ordered(passed, gathered));
}

TEST_F(PassedBatches, AreSentByWhoeverNeedsThemFirst) {
  EXPECT_FALSE(fill_a_batch().done());
  EXPECT_EQ(lane.released(), lane.submitted());
  executor.run_all();

  const Event passed = fill_a_batch();
  EXPECT_TRUE(is_ordered(passed, launch(kernel()))) << "before a kernel that may not be held";
  executor.run_all();
  EXPECT_EQ(backend.kernels, lane.submitted());
}

TEST_F(PassedBatches, StayInOrderIfTheLaunchThreadNeverComes) {
  std::vector<Event> events(500);
  for (Event& event : events) event = launch();
  EXPECT_TRUE(is_on_stream(events[300]));
  go_away();
  for (std::size_t i = 1; i < events.size(); ++i) ASSERT_TRUE(is_ordered(events[i - 1], events[i]));
}

TEST_F(Bursts, TheTimerLeavesAGrowingBatchAloneAndComesLessOften) {
  launch();
  for (int ticks = 0; ticks < 40; ++ticks) {
    const Event held = launch();
    ManualExecutor::run_one(executor.timers);
    EXPECT_FALSE(is_on_stream(held));
  }
  EXPECT_EQ(executor.last_delay, BurstBatcher::longest_period);
}

TEST_F(Bursts, NothingIsHeldWithoutAThreadToSendIt) {
  executor.refuses_threads = true;
  for (int repeat = 0; repeat < 5; ++repeat) EXPECT_TRUE(is_on_stream(launch()));
}

TEST_F(Bursts, WhatMayNotBeHeldGoesOutAtOnceBehindWhatWas) {
  auto large = holdable();
  large->as<Kernel>().count = BurstBatcher::large_count;
  std::array works{kernel(), std::move(large), std::make_unique<Work>()};
  launch();
  for (auto& work : works) {
    const Event held = launch();
    EXPECT_FALSE(is_on_stream(held));
    EXPECT_TRUE(is_ordered(held, launch(std::move(work))));
  }
  const Event held = launch();
  EXPECT_TRUE(is_ordered(held, submit(lane, holdable()))) << "under Submission::instant";
}

TEST_F(Bursts, AnotherLaneThatNeedsHeldWorkDoesNotPark) {
  launch();
  const Event held = launch();
  EXPECT_TRUE(is_ordered(held, submit(in_order_lane(), kernel(held))));
  EXPECT_TRUE(executor.is_idle());
}

TEST_F(Bursts, ASteadyTrickleIsNotHeldForLong) {
  launch();
  const Event held = launch();
  const Clock::duration start = clock.elapsed;
  while (!is_on_stream(held)) launch(holdable(), 4us);
  EXPECT_LE(clock.elapsed - start, BurstBatcher::longest_hold + BurstBatcher::longest_gap);
}

TEST_F(Bursts, ARepeatingStepSettlesOnGraphsThatKeepTheirKernels) {
  constexpr std::array step{0, 1, 2, 3, 1, 1, 2};
  const auto run = [&](int steps) {
    for (int repeat = 0; repeat < steps; ++repeat) {
      for (const int which : step) launch(holdable(which));
    }
  };
  run(300);
  const int built = backend.graphs_built;
  backend.graph_sizes.clear();
  backend.changed_nodes = 0;
  run(30);
  EXPECT_EQ(in_graphs(), 30 * step.size());
  EXPECT_GE(std::ranges::min(backend.graph_sizes), 16U);
  EXPECT_EQ(backend.changed_nodes, 0);
  EXPECT_EQ(backend.graphs_built, built);
}

TEST_F(Bursts, AStepThatEndsInAWaitIsOneLaunchAndOneGraph) {
  for (int step = 0; step < 44; ++step) {
    if (step == 40) backend.graph_sizes.clear();  // By now the step has paid for its graph.
    Event last;
    for (int index = 0; index < 12; ++index) last = launch(holdable(index % 4));
    EXPECT_FALSE(last.done());
    finish(last);
  }
  EXPECT_EQ(backend.graph_sizes, Sizes(4, 11));
}

TEST_F(Bursts, AFewShortOnesBuildNoGraph) {
  for (int step = 0; step < 10; ++step) {
    Event last;
    for (int index = 0; index < 5; ++index) last = launch(holdable(index % 4));
    EXPECT_FALSE(last.done());
    finish(last);
  }
  EXPECT_EQ(backend.graphs_built, 0);
}

TEST_F(Bursts, KernelsInRandomOrderShareAFewChains) {
  constexpr int count = 20'000;
  std::mt19937 random(1);
  Event last = launch();
  for (int index = 0; index < count; ++index) last = launch(holdable(random() % 4));
  go_away();
  EXPECT_EQ(backend.kernels, count + 1);
  EXPECT_GT(in_graphs(), count * 0.97);
  EXPECT_GT(in_graphs() / backend.graph_sizes.size(), 40U);
  EXPECT_LE(backend.graphs_built, 6);
  EXPECT_TRUE(is_on_stream(last));
}

TEST_F(Bursts, AStepWhoseShapeKeepsChangingSeldomPaysForAGraph) {
  constexpr int steps = 20'000, length = 4;
  std::mt19937 random(2);
  Batch batch(backend);
  for (int step = 0; step < steps; ++step) {
    for (int index = 0; index < length; ++index) submit(lane, kernel({}, random() % 4), &batch);
    batch.flush();
  }
  EXPECT_GT(in_graphs(), steps * length * 0.99);
  EXPECT_LT(backend.graphs_built, steps / 16);
}

TEST_F(Bursts, KernelsBehindAnEventGoOutTogetherAndAtOnce) {
  for (int step = 0; step < 42; ++step) {
    if (step == 40) backend.graph_sizes.clear();
    rn::UserEvent& message = gate();
    Event last = launch(holdable(0, message.event()));
    for (int index = 1; index < 10; ++index) last = launch(holdable(index % 4));
    EXPECT_FALSE(last.done());  // Asking for the last must not send out each one alone.
    message.trigger();
    executor.run_all();
    EXPECT_TRUE(is_on_stream(last));
  }
  EXPECT_EQ(backend.graph_sizes, Sizes(2, 9));  // The first is not held up for the rest.
}

TEST_F(Bursts, ParkingSendsOutWhatIsHeld) {
  launch();
  const Event held = launch();
  EXPECT_TRUE(is_parked(launch(holdable(0, gate().event()))));
  EXPECT_TRUE(is_on_stream(held));
}

TEST_F(Bursts, ASharedStreamGetsEachKernelAlone) {
  Lane& shared = scheduler.lanes().take({StreamOptions::Kind::shared}, true, true);
  for (int repeat = 0; repeat < 5; ++repeat) {
    EXPECT_TRUE(is_on_stream(submit(shared, holdable(), nullptr, rn::Submission::batched)));
  }
}

}  // namespace
}  // namespace schedule_test
