// Runnel shares CUPTI with the tools that use it before and afterwards.
#include <gtest/gtest.h>

#include <runnel/runnel.hpp>
#include <thread>

#include "stand_in.hpp"
#include "stand_in_cupti.hpp"
#include "stand_in_loop.hpp"
#include "support/child.hpp"

namespace {

namespace rn = runnel;
using Clock = std::chrono::steady_clock;

/// Like a processor's cycle counter, it has a rate and an origin of its own.
std::uint64_t count_ticks() {
  return 3 * std::chrono::nanoseconds(Clock::now().time_since_epoch()).count() + 1'000'000'000'000;
}

/// The stand-in's launch lies between two pauses, so a time that is wrong by less still passes.
void expect_a_launch_at_the_right_time() {
  const auto pause = [] {
    const Clock::time_point before = Clock::now();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    return rn::Interval{before, Clock::now()};
  };
  const rn::Queue queue(rn::find_device("cuda:0"));
  rn::Profiler profiler;
  rn::Interval before;
  rn::Interval after;
  Clock::time_point during;
  queue.task([&](rn::Task&) {
    before = pause();
    stand_in::traced_launch([&] {
      pause();
      during = pause().start;
    });
    after = pause();
  });
  const std::optional<rn::Interval> launch = profiler.finish().at(0).on_device;
  ASSERT_TRUE(launch);
  EXPECT_TRUE(before.start < launch->start && launch->start < during);
  EXPECT_TRUE(during < launch->end && launch->end < after.end);
}

TEST(CuptiStateDeathTest, TheNextToolGetsTheDefaultClock) {
  with_setting("RUNNEL_CUPTI", STAND_IN_CUPTI, [] {
    const std::uint64_t before = stand_in::read_cuptis_clock();
    expect_a_launch_at_the_right_time();
    EXPECT_GT(stand_in::read_cuptis_clock(), before);  // Runnel's clock counts only from boot.
  });
}

TEST(CuptiStateDeathTest, AVersionThatLeaksBesideGraphsGetsNoneUnasked) {
  for (const std::uint32_t version : {130001, 130400}) {
    with_setting("RUNNEL_CUPTI", STAND_IN_CUPTI, [version] {
      stand_in::set_cuptis_version(version);
      expect_a_launch_at_the_right_time();
      const rn::Queue queue(rn::find_device("cuda:0"));
      rn::UserEvent start;
      queue.depend_on(start.event());
      for (int launch = 0; launch < 400; ++launch)
        stand_in::parallel_for(queue, 1, [](rn::Index) {});
      start.trigger();
      queue.wait();
      EXPECT_EQ(stand_in::count_calls("cuGraphLaunch") > 0, version == 130400);
    });
  }
}

TEST(CuptiStateDeathTest, AnEarlierToolKeepsItsClock) {
  with_setting("RUNNEL_CUPTI", STAND_IN_CUPTI, [] {
    stand_in::set_cuptis_clock(count_ticks);
    expect_a_launch_at_the_right_time();
    const std::uint64_t before = count_ticks();
    const std::uint64_t read = stand_in::read_cuptis_clock();
    EXPECT_TRUE(before <= read && read <= count_ticks());
  });
}

TEST(CuptiStateDeathTest, DroppedRecordsCountOnlyForTheToolThatLostThem) {
  with_setting("RUNNEL_CUPTI", STAND_IN_CUPTI, [] {
    rn::Queue(rn::find_device("cuda:0")).task([](rn::Task&) {}).wait();
    stand_in::drop_records(5);
    rn::Profiler profiler;
    stand_in::drop_records(2);
    profiler.finish();
    EXPECT_EQ(profiler.dropped(), 2U);
    {
      const rn::Profiler abandoned;
      stand_in::drop_records(3);
    }
    EXPECT_EQ(stand_in::tracing().dropped_records, 0);
  });
}

}  // namespace
