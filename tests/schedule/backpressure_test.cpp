// How far a submitter gets ahead, on a clock that moves only while it waits.
#include "schedule/fixture.hpp"

namespace schedule_test {
namespace {

class Pacing : public Stepped {
 protected:
  void TearDown() override {
    source.complete(source.submitted());
    Stepped::TearDown();
  }

  /// Work that is parked until `source` takes one more step.
  Event submit_paced() {
    const Event event = submit(lane, kernel(source.at(source.advance())));
    lane.limit_backlog(number_of(event));
    longest_backlog = std::max(longest_backlog, lane.submitted() - lane.released());
    return event;
  }
  /// Makes each step of `source` look like a host task.
  void step_source() {
    source.complete(source.completed() + 1);
    if (is_task) source.status().set_last_host_task(source.completed() + 1);
    executor.run_all();
    finish_all();
  }
  void step_every(Clock::duration interval) {
    clock.on_tick = [this, interval] {
      if (clock.elapsed % interval == 0s && source.completed() < source.submitted()) step_source();
    };
  }
  void make_source_a_task() {
    is_task = true;
    source.status().set_last_host_task(1);
  }

  static constexpr std::uint64_t limit = Lane::backlog_limit;
  Lane& lane = in_order_lane();
  /// A lane of the host that gets no work. The test counts it up.
  Timeline& source = *new Lane(scheduler_of(rn::Device{}), {StreamOptions::Kind::shared});
  bool is_task = false;
  std::uint64_t longest_backlog = 0;
};

TEST_F(Pacing, NothingPausesBelowTheLimit) {
  while (lane.submitted() < limit) submit_paced();
  EXPECT_EQ(clock.elapsed, 0s);
}

TEST_F(Pacing, FastWorkIsWaitedForUntilHalfIsLeft) {
  step_every(1ms);
  while (clock.elapsed == 0s) submit_paced();
  EXPECT_EQ(lane.submitted() - lane.released(), limit / 2);
}

TEST_F(Pacing, SlowKernelsBoundTheBacklog) {
  step_every(150ms);
  while (lane.submitted() < 4 * limit) submit_paced();
  EXPECT_LT(longest_backlog, 2 * limit);
}

TEST_F(Pacing, SoDoKernelsThatHaveGoneOutInGraphs) {
  clock.on_tick = [this] { finish_all(); };
  while (lane.submitted() < 4 * limit) {
    auto work = kernel();
    work->may_be_held = true;
    const Event event = submit(lane, std::move(work), nullptr, rn::Submission::batched);
    lane.limit_backlog(number_of(event));
    ASSERT_LT(lane.submitted() - lane.completed(), 2 * limit);
  }
  for (clock.elapsed += 1s; !executor.timers.empty();) ManualExecutor::run_one(executor.timers);
}

TEST_F(Pacing, SoDoSlowTasks) {
  make_source_a_task();
  step_every(150ms);
  while (lane.submitted() < 5 * limit) submit_paced();
  EXPECT_LT(longest_backlog, 3 * limit);
}

TEST_F(Pacing, BehindATaskThatWaitsForTheSubmitterItSlowsAndNeverStops) {
  make_source_a_task();
  while (lane.submitted() < 5000) submit_paced();
  EXPECT_GT(clock.elapsed, 2000 * Backpressure::trickle);
  EXPECT_LT(clock.elapsed, 3000 * Backpressure::trickle);
}

TEST_F(Pacing, TasksThatEachWaitForALaterSubmissionDoNotMakeItEverMorePatient) {
  make_source_a_task();
  while (lane.submitted() < 3000) submit_paced();
  for (int round = 0; round < 5000; ++round) {
    step_source();
    submit_paced();
  }
  EXPECT_LT(clock.elapsed, 10s);
}

TEST_F(Pacing, WorkBehindAUserEventIsNotLimited) {
  submit(lane, kernel(gate().event()));
  while (lane.submitted() < 3 * limit) submit_paced();
  EXPECT_EQ(clock.elapsed, 0s);
}

TEST_F(Pacing, TheSamePolicyBoundsTheBusyLanesOfASet) {
  LaneSet set(scheduler, LaneSet::Purpose::queue);
  clock.on_tick = [this] {
    if (clock.elapsed % 1ms != 0s || source.completed() == source.submitted()) return;
    step_source();
    finish_all();
  };
  for (std::size_t count = 0; count < 5 * LaneSet::backlog_limit; ++count) {
    submit(set, kernel(source.at(source.advance())));
    set.limit_backlog();
  }
  EXPECT_LT(backend.timelines.size(), 3 * LaneSet::backlog_limit);
}

}  // namespace
}  // namespace schedule_test
