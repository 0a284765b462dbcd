#include "backend/call_gate.hpp"

#include <gtest/gtest.h>

#include <thread>
#include <vector>

namespace runnel::detail {
namespace {

using namespace std::chrono_literals;

TEST(CallGate, HasNoCallUnderWayWhileItIsShut) {
  CallGate gate;
  gate.open();
  std::atomic<int> inside = 0, calls = 0;
  std::vector<std::jthread> threads(3);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        gate.enter();
        ++inside;
        gate.enter();
        gate.leave();
        ++calls;
        std::this_thread::yield();
        --inside;
        gate.leave();
      }
    });
  }
  for (int round = 0; round < 50; ++round) {
    EXPECT_TRUE(gate.shut(1h));
    const int before = calls;
    gate.enter();  // The thread that shut it is let through.
    gate.leave();
    std::this_thread::sleep_for(100us);
    EXPECT_EQ(inside, 0);
    EXPECT_EQ(calls, before);
    gate.open();
    while (calls == before) std::this_thread::yield();
  }
  gate.retire();
}

TEST(CallGate, LetsAHeldThreadInHoweverSoonItIsShutAgain) {
  CallGate gate;
  std::atomic<bool> has_entered = false;
  EXPECT_TRUE(gate.shut(1h));
  const std::jthread held([&] {
    gate.enter();
    has_entered = true;
  });
  bool is_empty = true;
  while (is_empty && !has_entered) {
    std::this_thread::sleep_for(20ms);
    gate.open();
    is_empty = gate.shut(0ms);
  }
  EXPECT_FALSE(is_empty) << "it gave up waiting, and went in uncounted";
  gate.retire();
}

TEST(CallGate, GivesUpOnACallThatNeverLeavesAndForgetsItOnceRetired) {
  CallGate gate;
  gate.open();
  std::jthread([&] { gate.enter(); }).join();
  EXPECT_FALSE(gate.shut(5ms));
  gate.retire();
  std::jthread([&] { gate.enter(); }).join();
  EXPECT_TRUE(gate.shut(5ms));
  gate.retire();
}

}  // namespace
}  // namespace runnel::detail
