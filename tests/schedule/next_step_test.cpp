// The rules of a lane, without a lane.
#include <gtest/gtest.h>

#include "schedule/next_step.hpp"

namespace {

using namespace runnel::detail;
using Route = Work::Route;

class NextStep : public testing::Test {
 protected:
  void SetUp() override { work.event = own.at(5); }

  const runnel::Device device = Internal::device(runnel::DeviceKind::emulated, 0);
  Timeline own{device}, sibling{device}, host{runnel::Device{}};
  Work work;
  Turn turn{Owner::submitter, true, false, 5};
};

TEST_F(NextStep, AStreamNeedsASiblingReleasedAndAnotherDeviceDone) {
  work.depend_on({own.at(4), sibling.at(1), host.at(1)});
  Step step = next_step(work, turn);
  EXPECT_EQ(std::tuple(step.kind, step.stage, step.dependencies_met),
            std::tuple(Step::Kind::await, Stage::released, 1U));
  sibling.release(1);
  host.release(1);
  step = next_step(work, turn);
  EXPECT_EQ(std::tuple(step.kind, step.stage, step.dependencies_met),
            std::tuple(Step::Kind::await, Stage::done, 2U));
  host.complete(1);
  EXPECT_EQ(next_step(work, turn).kind, Step::Kind::release);
}

TEST_F(NextStep, WorkForTheCpuFollowsTheEndOfItsPredecessorAndNeedsAWorker) {
  work.route = Route::cpu;
  own.release(4);
  EXPECT_TRUE(same_event(next_step(work, turn).event, own.at(4)));
  own.complete(4);
  EXPECT_EQ(next_step(work, turn).kind, Step::Kind::hand_over);
  EXPECT_EQ(next_step(work, {Owner::worker, true, true}).kind, Step::Kind::run);
}

TEST_F(NextStep, MemoryIsTakenOnlyOnceAllElseIsThere) {
  work.has_own_preparation = true;
  work.depend_on(host.at(1));
  EXPECT_EQ(next_step(work, turn).kind, Step::Kind::await);
  host.complete(1);
  EXPECT_EQ(next_step(work, turn).kind, Step::Kind::prepare);
}

TEST_F(NextStep, ASubmitterRunsNoCodeOfAnothersAndNoLongTurn) {
  work.route = Route::submitter_or_worker;
  EXPECT_EQ(next_step(work, turn).kind, Step::Kind::release);
  turn.own = 4;
  EXPECT_EQ(next_step(work, turn).kind, Step::Kind::hand_over);
  work.route = Route::any_thread;
  turn.released = Turn::longest;
  EXPECT_EQ(next_step(work, turn).kind, Step::Kind::hand_over);
}

TEST(Owners, OnlyASubmitterTakesAnIdleLaneAndAParkedOneIsNeverDropped) {
  for (const Owner to : {Owner::none, Owner::event, Owner::launch_thread, Owner::worker}) {
    EXPECT_FALSE(may_pass(Owner::none, to));
  }
  EXPECT_FALSE(may_pass(Owner::event, Owner::none));
  EXPECT_FALSE(may_pass(Owner::launch_thread, Owner::submitter));
}

}  // namespace
