// A sink that is given a batch gathers kernels, and nothing can tell but by the time.
#include "schedule/fixture.hpp"

namespace schedule_test {
namespace {

class Batches : public Stepped {
 protected:
  void TearDown() override {
    batch.flush();
    Stepped::TearDown();
  }

  Batch batch{backend};
  Lane& lane = in_order_lane();
};

TEST_F(Batches, AShapeGoesOutAsAGraphFromItsSecondTimeWithItsOrder) {
  Lane& other = in_order_lane();
  for (int step = 0; step < 3; ++step) {
    const Event first = submit(lane, kernel({}, 0), &batch);
    const Event branch = submit(other, kernel(first, 1), &batch);
    const Event second = submit(lane, kernel({}, 2), &batch);
    const Event join = submit(lane, kernel(branch, 3), &batch);
    EXPECT_EQ(backend.kernels, 4 * step);
    EXPECT_EQ(lane.owner(), Owner::none);
    batch.flush();
    EXPECT_TRUE(is_ordered(first, branch) && is_ordered(second, join) && is_ordered(branch, join));
    EXPECT_TRUE(are_concurrent(branch, second));
  }
  EXPECT_EQ(backend.graph_sizes, (std::vector<std::size_t>{4, 4}));
  EXPECT_TRUE(executor.is_idle());
}

TEST_F(Batches, WhoeverNeedsGatheredWorkSendsItOut) {
  const Event polled = submit(lane, kernel(), &batch);
  EXPECT_FALSE(polled.done());
  EXPECT_TRUE(is_on_stream(polled));

  const Event input = submit(lane, kernel(), &batch);
  EXPECT_TRUE(is_ordered(input, submit(in_order_lane(), kernel(input))));

  const Event earlier = submit(lane, kernel(), &batch);
  EXPECT_TRUE(is_ordered(earlier, submit(lane)));
}

TEST_F(Batches, WorkThatIsDemandedBeforeItIsGatheredIsNotHeld) {
  const Placement placement = lane.place(kernel());
  lane.demand(number_of(placement.event));
  lane.dispatch(placement, rn::Submission::instant, &batch);
  EXPECT_TRUE(is_on_stream(placement.event));
}

TEST_F(Batches, WhatIsNoKernelEndsTheBatch) {
  const Event gathered = submit(lane, kernel(), &batch);
  auto wait = std::make_unique<Work>();
  wait->depend_on(gathered);
  EXPECT_TRUE(is_ordered(gathered, submit(in_order_lane(), std::move(wait), &batch)));
}

TEST_F(Batches, ParkingSendsOutWhatTheParkedWorkFollows) {
  rn::UserEvent& loaded = gate();
  const Event gathered = submit(lane, kernel(), &batch);
  const Event parked = submit(in_order_lane(), kernel({gathered, loaded.event()}), &batch);
  EXPECT_TRUE(is_parked(parked));
  EXPECT_TRUE(is_on_stream(gathered));
  loaded.trigger();
  executor.run_all();
  EXPECT_TRUE(is_ordered(gathered, parked));
}

TEST_F(Batches, AnEarlierKernelDoesNotWaitForWhatOnlyALaterOneNeeds) {
  Lane& outside = in_order_lane();
  for (int step = 0; step < 3; ++step) {
    const Event slow = submit(outside);
    const Event early = submit(lane, kernel(), &batch);
    const Event late = submit(lane, kernel(slow), &batch);
    batch.flush();
    EXPECT_TRUE(are_concurrent(slow, early));
    EXPECT_TRUE(is_ordered(slow, late));
  }
}

TEST_F(Batches, AnotherThreadsWorkIsNotGathered) {
  const Placement own = lane.place(kernel());
  const Placement others = lane.place(kernel());
  lane.dispatch(others, rn::Submission::instant, nullptr);
  lane.dispatch(own, rn::Submission::instant, &batch);
  EXPECT_TRUE(is_ordered(own.event, others.event));
}

}  // namespace
}  // namespace schedule_test
