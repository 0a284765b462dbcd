// Who releases work, when, and behind what.
#include "schedule/fixture.hpp"

namespace schedule_test {
namespace {

using Lanes = Stepped;

TEST_F(Lanes, TheSubmitterReleasesReadyWorkInOrderAndNeedsNoHelper) {
  Lane& lane = in_order_lane();
  const Event first = submit(lane);
  const Event second = submit(lane);
  EXPECT_TRUE(is_ordered(first, second));
  EXPECT_EQ(lane.owner(), Owner::none);
  EXPECT_TRUE(executor.is_idle());
}

TEST_F(Lanes, TwoAreConcurrentUntilADependencyOrdersThem) {
  Lane& left = in_order_lane();
  Lane& right = in_order_lane();
  const Event a = submit(left);
  const Event b = submit(right);
  const Event later = submit(left);
  const Event c = submit(right, kernel(a));
  EXPECT_TRUE(are_concurrent(a, b));
  EXPECT_TRUE(is_ordered(a, c));
  EXPECT_TRUE(are_concurrent(later, c));
}

TEST_F(Lanes, AStreamWaitsForNothingTwiceNorForWhatIsDone) {
  Lane& left = in_order_lane();
  Lane& right = in_order_lane();
  const Event done = submit(left);
  const Event earlier = submit(left);
  const Event later = submit(left);
  finish(done);
  for (const Event input : {done, later, later, earlier}) submit(right, kernel(input));
  EXPECT_EQ(backend.stream_waits, 1);
}

TEST_F(Lanes, WorkBehindAUserEventIsParkedWithAllThatFollowsIt) {
  Lane& lane = in_order_lane();
  rn::UserEvent& loaded = gate();
  const Event held = submit(lane, kernel(loaded.event()));
  const Event behind = submit(lane);
  const Event dependent = submit(in_order_lane(), kernel(behind));
  EXPECT_TRUE(is_parked(held) && is_parked(behind) && is_parked(dependent));
  EXPECT_TRUE(is_on_stream(submit(in_order_lane())));
  EXPECT_EQ(root_of(dependent).kind, Root::Kind::user_event);

  loaded.trigger();
  EXPECT_EQ(lane.owner(), Owner::launch_thread);
  EXPECT_FALSE(is_on_stream(held)) << "the thread that triggers must not launch";
  executor.run_all();
  EXPECT_TRUE(is_ordered(held, behind) && is_ordered(behind, dependent));
  EXPECT_EQ(backend.counters().deferred_launches, 3U);

  EXPECT_TRUE(is_on_stream(submit(lane))) << "the lane is back on the fast path";
  EXPECT_EQ(backend.counters().deferred_launches, 3U);
}

TEST_F(Lanes, WorkThatWaitsOnTheHostIsParkedUntilItsInputIsDone) {
  const Event input = submit(in_order_lane());
  auto work = kernel(input);
  work->waits_on_host = true;
  const Event waiting = submit(in_order_lane(), std::move(work));
  EXPECT_TRUE(is_parked(waiting));
  finish(input);
  executor.run_all();
  EXPECT_TRUE(is_on_stream(waiting));
  EXPECT_EQ(backend.stream_waits, 0);
}

TEST_F(Lanes, UnderSubmissionWorkerTheLaunchThreadTakesTurnsAmongThem) {
  Lane& busy = in_order_lane();
  Event last;
  for (int count = 0; count <= Turn::longest; ++count) {
    last = submit(busy, kernel(), nullptr, rn::Submission::worker);
  }
  const Event other = submit(in_order_lane(), kernel(), nullptr, rn::Submission::worker);
  EXPECT_EQ(backend.kernels, 0);
  ManualExecutor::run_one(executor.for_launch_thread);
  ManualExecutor::run_one(executor.for_launch_thread);
  EXPECT_TRUE(is_on_stream(other));
  EXPECT_FALSE(is_on_stream(last));
}

TEST_F(Lanes, TheUsersCodeRunsOnItsSubmitterOrAWorkerButNeverOnTheLaunchThread) {
  const auto task = [](const rn::Events& after) {
    auto work = kernel(after);
    work->route = Work::Route::submitter_or_worker;
    return work;
  };
  Lane& lane = in_order_lane();
  EXPECT_TRUE(is_on_stream(submit(lane, task({}))));
  rn::UserEvent& loaded = gate();
  submit(lane, kernel(loaded.event()));
  const Event parked = submit(lane, task({}));
  loaded.trigger();
  ManualExecutor::run_one(executor.for_launch_thread);
  EXPECT_FALSE(is_on_stream(parked));
  EXPECT_EQ(lane.owner(), Owner::worker);
  ManualExecutor::run_one(executor.for_workers);
  EXPECT_TRUE(is_on_stream(parked));
}

TEST_F(Lanes, AFailureSkipsLaterWorkUntilItIsReportedAndKeepsTheOrder) {
  Lane& lane = in_order_lane();
  const Event input = submit(in_order_lane());
  rn::UserEvent& broken = gate();
  broken.fail(std::make_exception_ptr(1));
  submit(lane, kernel({broken.event(), input}));
  const Event skipped = submit(lane);
  EXPECT_EQ(backend.kernels, 1);
  EXPECT_TRUE(is_ordered(input, skipped));
  EXPECT_EQ(lane.report_failure(number_of(skipped)), failure_of(broken.event()));
  EXPECT_EQ(failure_of(submit(lane)), nullptr);
  EXPECT_EQ(backend.kernels, 2);
}

TEST_F(Lanes, InASetAChainKeepsItsLaneAndBranchesAreConcurrent) {
  LaneSet set(scheduler, LaneSet::Purpose::queue);
  const Event root = submit(set);
  const Event left = submit(set, kernel(root));
  const Event right = submit(set, kernel(root));
  const Event join = submit(set, kernel({left, right}));
  EXPECT_EQ(timeline_of(left), timeline_of(root));
  EXPECT_TRUE(are_concurrent(left, right));
  EXPECT_TRUE(is_ordered(root, right) && is_ordered(left, join) && is_ordered(right, join));
}

TEST_F(Lanes, InASetNothingGoesBehindParkedWorkThatItDoesNotNeed) {
  LaneSet set(scheduler, LaneSet::Purpose::queue);
  for (int count = 0; count < 20; ++count) {
    EXPECT_TRUE(is_parked(submit(set, kernel(gate().event()))));
    EXPECT_TRUE(is_on_stream(submit(set)));
  }
}

TEST_F(Lanes, SpareOnesBeyondAFewShrinkOnceTheirWorkIsDone) {
  std::vector<Lane*> lanes;
  while (lanes.size() < LanePool::most_equipped + 10) submit(*lanes.emplace_back(&in_order_lane()));
  for (Lane* lane : lanes) LanePool::give_back(*lane);
  executor.run_all();
  EXPECT_EQ(backend.shrunk_streams, 0);
  finish_all();
  EXPECT_EQ(backend.shrunk_streams, 10);
  for (std::size_t count = 0; count < lanes.size(); ++count) in_order_lane();
  EXPECT_EQ(backend.timelines.size(), lanes.size()) << "all of them are used again";
}

}  // namespace
}  // namespace schedule_test
