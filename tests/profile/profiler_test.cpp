// What a profile says on every device.
#include <thread>

#include "profile/records.hpp"
#include "runnel/queue.hpp"
#include "runnel/replay.hpp"
#include "support/child.hpp"
#include "support/expect_error.hpp"

namespace profile_test {

using namespace runnel;
using Clock = std::chrono::steady_clock;

struct Nothing {
  RUNNEL_FN void operator()() const {}
};

struct Double {
  RUNNEL_FN void operator()(Index i) const { values[i] *= 2; }
  View<int> values;
};

namespace {

/// Such times are not tight, cover a task that does nothing, and keep kernels out of graphs.
bool is_timed_by_events() { return default_device().kind() == DeviceKind::hip; }

void expect_one_after_another(const Records& records) {
  Clock::time_point last_end;
  for (const ProfileRecord& record : records) {
    ASSERT_TRUE(record.on_host && record.on_device);
    EXPECT_LE(record.submitted, record.on_host->start);
    EXPECT_LE(record.on_host->start, record.on_host->end);
    EXPECT_LE(record.on_host->start, record.on_device->start);
    EXPECT_LE(last_end, record.on_device->start);
    EXPECT_LE(record.on_device->start, record.on_device->end);
    last_end = record.on_device->end;
  }
  EXPECT_LE(last_end, Clock::now());
}

TEST(Profiler, RecordsEachOperationBetweenItsStartAndItsFinish) {
  for (const Submission submission : {Submission::instant, Submission::worker}) {
    const Queue queue(default_device(), {.submission = submission});
    queue.single(Nothing{}, {.name = "before"});
    const Clock::time_point start = Clock::now();
    Profiler profiler;
    queue.single(Nothing{}, {.name = std::string("first")});
    queue.single(Nothing{});
    const Event last = queue.single(Nothing{}, {.name = "last"});
    const Records records = profiler.finish();
    EXPECT_TRUE(last.done());
    ASSERT_EQ(records.size(), 3U);
    EXPECT_EQ(records[0].name + "," + records[1].name + "," + records[2].name, "first,,last");
    EXPECT_EQ(records[0].operation, Operation::single);
    EXPECT_EQ(records[0].device, queue.device());
    EXPECT_EQ(records[0].tight, !is_timed_by_events());
    EXPECT_LE(start, records[0].submitted);
    expect_one_after_another(records);
    EXPECT_EQ(profiler.dropped(), 0U);
  }
}

TEST(Profiler, RecordsReplayedLaunches) {
  const Queue queue;
  const std::uint64_t replayed = queue.device().counters().replayed_launches;
  Profiler profiler;
  Replay replay;
  for (int step = 0; step < 10; ++step) {
    replay([&] {
      for (int launch = 0; launch < 5; ++launch) queue.single(Nothing{});
    });
  }
  const Records records = profiler.finish();
  EXPECT_EQ(records.size(), 50U);
  expect_one_after_another(records);
  if (queue.device().kind() == DeviceKind::host || is_timed_by_events()) return;
  EXPECT_GT(queue.device().counters().replayed_launches, replayed);
}

TEST(Profiler, MakesUpNoTimes) {
  const Queue queue;
  Profiler profiler;
  queue.task([](Task&) {}, {.name = "idle"});
  queue.host_task([] { throw std::runtime_error("no"); }, {.name = "thrower"});
  queue.single(Nothing{}, {.name = "skipped"});
  const Records records = profiler.finish();
  for (const ProfileRecord& record : records) {
    EXPECT_EQ(record.on_device.has_value(), record.name == "idle" && is_timed_by_events())
        << record.name;
    EXPECT_EQ(record.on_host.has_value(), record.name != "skipped") << record.name;
  }
  EXPECT_EQ(records.size(), 3U);
  EXPECT_EQ(named(records, "thrower").device.kind(), DeviceKind::host);
  EXPECT_EQ(profiler.dropped(), 0U);
  EXPECT_THROW(queue.wait(), Error);
}

TEST(Profiler, RecordsTransfersWithTheirArrayAndSize) {
  if (default_device().kind() == DeviceKind::host) GTEST_SKIP() << "the host has one copy";
  const Array<int> values(std::vector<int>(1000, 1), "heights");
  Profiler profiler;
  Queue().parallel_for(1000, Double{values.write()}, {.name = "double"});
  const Records records = profiler.finish();
  const ProfileRecord transfer = named(records, "moving array 'heights'");
  EXPECT_EQ(transfer.operation, Operation::copy);
  EXPECT_EQ(transfer.bytes, 4000U);
  EXPECT_LE(transfer.on_device.value().end, named(records, "double").on_device.value().start);
}

TEST(Profiler, RecordsTheZeroingOfEachRangeAsItIsFirstUsed) {
  const Array<int> values(1000, "heights");
  for (const Index end : {100, 300}) {
    Profiler profiler;
    Queue().parallel_for(end, Double{values.slice(0, end).write()}, {.name = "double"});
    const Records records = profiler.finish();
    const ProfileRecord zeroing = named(records, "zeroing array 'heights'");
    EXPECT_EQ(zeroing.operation, Operation::fill);
    EXPECT_EQ(zeroing.bytes, end == 100 ? 400U : 800U);
    EXPECT_LE(zeroing.submitted, zeroing.on_device.value().start);
    EXPECT_LE(zeroing.on_device.value().end, named(records, "double").on_device.value().start);
  }
}

TEST(Profiler, WaitsOnlyForItsOwnWork) {
  const Queue stuck, queue;
  UserEvent gate;
  Profiler outer;
  stuck.single(Nothing{}, {.name = "stuck", .after = gate.event()});
  Profiler inner;
  queue.single(Nothing{}, {.name = "shared"});
  EXPECT_EQ(inner.finish().size(), 1U);
  gate.trigger();
  const Records records = outer.finish();
  EXPECT_EQ(records.size(), 2U);
  EXPECT_LE(named(records, "shared").on_device.value().end,
            named(records, "stuck").on_device.value().start);
}

TEST(Profiler, RecordsManyThreadsWhileOthersComeAndGo) {
  Profiler profiler;
  {
    std::vector<std::jthread> threads;
    for (int thread = 0; thread < 4; ++thread) {
      threads.emplace_back([name = std::to_string(thread)] {
        const Queue queue;
        for (int round = 0; round < 5; ++round) {
          Profiler own;
          for (int launch = 0; launch < 40; ++launch) queue.single(Nothing{}, {.name = name});
          EXPECT_EQ(all_named(own.finish(), name).size(), 40U);
        }
      });
    }
  }
  EXPECT_EQ(profiler.finish().size(), 800U);
}

TEST(Profiler, KeepsTheLatestRecordsAndCountsTheRest) {
  with_setting("RUNNEL_PROFILE_RECORDS", "100", [] {
    const Queue queue;
    Profiler profiler;
    for (int i = 0; i < 1000; ++i) queue.single(Nothing{}, {.name = std::to_string(i)});
    const Records records = profiler.finish();
    ASSERT_EQ(records.size(), 100U);
    EXPECT_EQ(records[0].name, "900");
    EXPECT_EQ(profiler.dropped(), 900U);
  });
}

TEST(Profiler, RefusesToFinishTwiceOrInsideItsWork) {
  Profiler profiler;
  Queue()
      .host_task([&] {
        EXPECT_TRUE(
            throws_error(ErrorCode::invalid_state, "never end", [&] { profiler.finish(); }));
      })
      .wait();
  EXPECT_EQ(profiler.finish().size(), 1U);
  EXPECT_TRUE(throws_error(ErrorCode::invalid_state, "already", [&] { profiler.finish(); }));
}

}  // namespace
}  // namespace profile_test
