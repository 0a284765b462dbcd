// The reasoning behind RUNNEL_CHECK=streams, stepped by hand.
#include "backend/stream_order.hpp"

#include <gtest/gtest.h>

namespace runnel::detail {
namespace {

using Id = StreamOrder::StreamId;

const char handles[6] = {};
const Id own{&handles[0]}, side{&handles[1]};
const Id legacy{&handles[2], Id::Kind::legacy}, blocking{&handles[3], Id::Kind::blocking};
const void* const event = &handles[4];

class Order : public testing::Test {
 protected:
  void follow(Id waiter, Id leader) {
    order.record(event, leader);
    order.wait(waiter, event);
  }
  std::string verdict() {
    const auto stray = order.find_stray();
    return stray ? stray->work + (stray->starts_early ? " early" : " late") : "kept";
  }

  StreamOrder order{own, false};
};

TEST_F(Order, AForkNeedsAJoinAfterItsLastWork) {
  order.enqueue(own, "a");
  follow(side, own);
  order.enqueue(side, "b");
  EXPECT_EQ(verdict(), "b late");
  follow(own, side);
  EXPECT_EQ(verdict(), "kept");
  order.enqueue(side, "c");
  order.wait(own, event);
  EXPECT_EQ(verdict(), "c late");
}

TEST_F(Order, AJoinDoesNotMakeUpForAMissingFork) {
  order.wait(side, event);
  order.enqueue(side, "a");
  follow(own, side);
  EXPECT_EQ(verdict(), "a early");
}

TEST_F(Order, AFenceAtTheStartDoes) {
  order = StreamOrder(own, true);
  order.enqueue(side, "a");
  EXPECT_EQ(verdict(), "a late");
}

TEST_F(Order, WaitingOnTheHostForksAndJoins) {
  order.host_waited(own);
  order.enqueue(side, "a");
  order.record(event, side);
  order.host_waited_for_event(event);
  EXPECT_EQ(verdict(), "kept");
  order.enqueue(legacy, "b");
  order.host_waited(side);
  EXPECT_EQ(verdict(), "b late");
  order.host_waited_for_all();
  EXPECT_EQ(verdict(), "kept");
}

TEST_F(Order, TheLegacyStreamOrdersOnlyBlockingOnes) {
  follow(legacy, own);
  order.enqueue(blocking, "a");
  follow(own, legacy);
  EXPECT_EQ(verdict(), "kept");
  order.enqueue(side, "b");
  EXPECT_EQ(verdict(), "b early");
}

TEST_F(Order, AReusedHandleIsANewStream) {
  follow(side, own);
  order.destroy(side.handle);
  order.enqueue(side, "a");
  EXPECT_EQ(verdict(), "a early");
}

}  // namespace
}  // namespace runnel::detail
