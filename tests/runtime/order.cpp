#include <algorithm>
#include <atomic>
#include <functional>
#include <future>
#include <runnel/runnel.hpp>
#include <thread>

#include "runtime/every_mode.hpp"
#include "support/blocked.hpp"
#include "support/effort.hpp"
#include "support/expect_error.hpp"

namespace {

namespace rn = runnel;
using namespace kernels;
using namespace std::chrono_literals;

class Order : public EveryMode {};
INSTANTIATE_TEST_SUITE_P(, Order, EveryMode::modes(), EveryMode::name);

rn::Queue dataflow_queue(rn::Submission submission = rn::Submission::instant) {
  return rn::Queue(rn::default_device(), {.order = rn::Order::dataflow, .submission = submission});
}

TEST_P(Order, WorkBehindAUserEventWaitsAndThenRunsInOrder) {
  rn::UserEvent gate;
  append(queue, digits, 1, {.after = gate.event()});
  queue.host_task([view = digits.write()] { view[0] = view[0] * 10 + 2; });
  const rn::Event last = append(make_queue(), digits, 3);
  EXPECT_TRUE(waits_for_user_event(last));
  EXPECT_FALSE(last.wait_for(1ms));  // A wait that times out says so.
  EXPECT_FALSE(last.done());
  gate.trigger();
  EXPECT_EQ(digits.host_read()[0], 123U);
  EXPECT_TRUE(last.done());
}

TEST_P(Order, SubmittingBehindABlockedHostTaskReturns) {
  std::promise<void> unblock;
  queue.host_task([view = digits.write(), until = unblock.get_future().share()] {
    until.wait();
    view[0] = 1;
  });
  for (int i = 0; i < 5000; ++i) append(queue, digits, i == 4999 ? 7 : 0);
  unblock.set_value();
  EXPECT_EQ(digits.host_read()[0], 7U);  // 10^32 is a multiple of 2^32.
}

TEST_P(Order, DependOnHoldsLaterWorkBack) {
  rn::UserEvent gate;
  queue.depend_on(gate.event());
  const rn::Event later = append(queue, digits, 1);
  const rn::Event mark = queue.mark();
  EXPECT_TRUE(waits_for_user_event(later));
  EXPECT_TRUE(waits_for_user_event(mark));
  gate.trigger();
  mark.wait();
  EXPECT_TRUE(later.done());
}

TEST_P(Order, WhenAllNeedsEveryEvent) {
  std::vector<rn::UserEvent> gates(6);
  std::vector<rn::Event> events;
  for (const rn::UserEvent& gate : gates) {
    events.push_back(append(make_queue(), Words(1), 1, {.after = gate.event()}));
  }
  const rn::Event all = rn::when_all(events);
  for (rn::UserEvent& gate : gates) {
    EXPECT_TRUE(waits_for_user_event(all));
    gate.trigger();
  }
  all.wait();
  for (const rn::Event event : events) EXPECT_TRUE(event.done());
  EXPECT_TRUE(rn::when_all({}).done());
}

TEST_P(Order, WorkOutlivesItsQueue) {
  rn::UserEvent gate;
  const rn::Event event = append(make_queue(), digits, 4, {.after = gate.event()});
  make_queue().wait();  // A new queue does not inherit the parked work.
  gate.trigger();
  event.wait();
  EXPECT_EQ(digits.host_read()[0], 4U);
}

TEST_P(Order, EightThreadsShareAQueueAndAnArray) {
  const Words zero(1);
  {
    std::vector<std::jthread> threads;
    for (int thread = 0; thread < 8; ++thread) {
      threads.emplace_back([&] {
        for (int i = 0; i < 300; ++i) {
          mix(queue, digits, zero, Mode::add_atomically, 1);
          if (i % 10 == 0) queue.host_task([view = digits.write()] { view[0] += 1000; });
          if (i % 50 == 0) {
            EXPECT_GT(sum(queue, digits).get(), 0U);
          }
        }
      });
    }
  }
  EXPECT_EQ(digits.host_read()[0], 8U * (300 + 30 * 1000));
}

// A submission that took its places one by one could be ahead of another in one array and behind it
// in the other, and neither would ever start.
TEST_P(Order, ThreadsMayNameTheSameArraysInOppositeOrders) {
  const Words others(1);
  const auto submit = [](const Words& first, const Words& second) {
    const rn::Queue own = make_queue();
    for (int i = 0; i < 200; ++i) {
      mix(own, first, second, Mode::update, 1);
      own.host_task([to = first.write(), from = second.write()] { to[0] = from[0]; });
    }
    EXPECT_TRUE(own.mark().wait_for(60s));
  };
  const std::jthread forwards(submit, digits, others);
  submit(others, digits);
}

TEST_P(Order, AHostTaskMaySubmitAndWaitOnAnotherQueue) {
  queue.host_task([this, other = make_queue()] { append(other, digits, 5).wait(); }).wait();
  EXPECT_EQ(digits.host_read()[0], 5U);
}

TEST_P(Order, AWaitThatDependsOnItsOwnTaskThrows) {
  const rn::Queue other = make_queue();
  queue.host_task([&, view = digits.write()] {
    const rn::Event dependent = append(other, digits, 1);
    EXPECT_TRUE(throws_error(rn::ErrorCode::invalid_state, "never end", [&] { dependent.wait(); }));
    EXPECT_TRUE(throws_error(rn::ErrorCode::invalid_state, "never end", [&] { queue.wait(); }));
  });
  queue.wait();
  EXPECT_EQ(digits.host_read()[0], 1U);
}

TEST_P(Order, ABodysCapturesAreGoneOnceItsEventIsDone) {
  const auto captured = std::make_shared<int>();
  const rn::Event event = queue.host_task([captured] {});
  event.wait();
  EXPECT_EQ(captured.use_count(), 1);
}

TEST(HostLoop, DestroysEachCopyThatItMakesOfItsBody) {
  const rn::Queue queue(rn::Device{});
  const rn::Array<std::uint8_t> bytes(100'000);
  const auto captured = std::make_shared<std::uint8_t>(7);
  queue.parallel_for(bytes.size(),
                     [to = bytes.write(), captured](rn::Index i) { to[i] = *captured; });
  queue.wait();
  EXPECT_EQ(captured.use_count(), 1);
  const auto values = bytes.host_read();
  EXPECT_EQ(std::ranges::count(values, 7), bytes.size());
}

TEST(InOrder, EmptyOperationsKeepTheirPlace) {
  const rn::Queue queue;
  const Words none(0);
  const Words one(1);
  using Submit = std::function<rn::Event(const rn::LaunchOptions&)>;
  for (const Submit& submit : std::initializer_list<Submit>{
           [&](const auto& options) { return mix(queue, none, one, Mode::update, 1, options); },
           [&](const auto& options) { return sum_into(queue, one, none, options); },
           [&](const auto& options) { return queue.fill(none, 1, options); },
           [&](const auto& options) { return queue.copy(none, Words(), options); },
           [&](const auto& options) { return queue.copy(nullptr, nullptr, 0, options); }}) {
    rn::UserEvent gate;
    submit({.after = gate.event()});
    const rn::Event empty = submit({});
    const rn::Event next = queue.host_task([] {});
    EXPECT_TRUE(waits_for_user_event(next));
    EXPECT_TRUE(waits_for_user_event(empty));
    gate.trigger();
    next.wait();
  }
}

TEST(InOrder, ParkedWorkIsCountedAndTheQueueThenReturnsToTheFastPath) {
  const rn::Queue queue;
  const Words digits(1);
  append(queue, digits, 1).wait();
  const rn::DeviceCounters start = queue.device().counters();
  rn::UserEvent gate;
  append(queue, digits, 2, {.after = gate.event()});
  append(queue, digits, 3);
  while (queue.device().counters().deferred_launches < start.deferred_launches + 2) {
    std::this_thread::yield();
  }
  gate.trigger();
  queue.wait();
  for (int i = 0; i < 100; ++i) append(queue, digits, 0);
  queue.wait();
  const rn::DeviceCounters end = queue.device().counters();
  EXPECT_EQ(end.launches - start.launches, 102U);
  EXPECT_EQ(end.deferred_launches - start.deferred_launches, 2U);
  if (queue.device().kind() == rn::DeviceKind::hip) return;  // Each launch records an event there.
  EXPECT_EQ(end.native_events_created, start.native_events_created);
}

TEST(InOrder, ShortLivedQueuesReuseOneStream) {
  const Words digits(1);
  append(rn::Queue(), digits, 1).wait();
  const auto before = rn::default_device().counters().streams_created;
  for (int i = 0; i < 100; ++i) append(rn::Queue(), digits, 1).wait();
  EXPECT_EQ(rn::default_device().counters().streams_created, before);
}

TEST(Dataflow, IndependentWorkNeverSitsBehindParkedWork) {
  for (const rn::Submission submission : {rn::Submission::instant, rn::Submission::worker}) {
    const rn::Queue queue = dataflow_queue(submission);
    rn::UserEvent gate;
    std::vector<Words> held;
    for (int i = 0; i < 20; ++i) {
      append(queue, held.emplace_back(1), 1, {.after = gate.event()});
      append(queue, held.back(), 2);
      const Words free(1);
      append(queue, free, 3);
      ASSERT_EQ(free.host_read()[0], 3U);
    }
    gate.trigger();
    for (const Words& digits : held) EXPECT_EQ(digits.host_read()[0], 12U);
  }
}

TEST(Dataflow, ABlockedHostTaskHoldsUpOnlyItsDependents) {
  const rn::Queue queue = dataflow_queue();
  std::promise<void> unblock;
  queue.host_task([until = unblock.get_future().share()] { until.wait(); });
  queue.host_task([&] { unblock.set_value(); });
  EXPECT_TRUE(queue.mark().wait_for(60s));
}

TEST(Dataflow, BranchesUseOnlyAFewStreams) {
  const rn::Queue queue = dataflow_queue();
  std::vector<Words> branches;
  for (int i = 0; i < 64; ++i) queue.fill(branches.emplace_back(1), 0);
  queue.wait();
  const auto before = queue.device().counters();
  for (const Word digit : {1, 2, 3}) {
    for (const Words& digits : branches) append(queue, digits, digit);
  }
  queue.wait();
  EXPECT_LE(queue.device().counters().streams_created - before.streams_created, 3U);
  for (const Words& digits : branches) EXPECT_EQ(digits.host_read()[0], 123U);
}

TEST(Dataflow, StackedDiamondsRunInOrder) {
  const rn::Queue queue(rn::Device{}, {.order = rn::Order::dataflow});
  std::atomic<int> done = 0;
  rn::UserEvent gate;
  rn::Event top = gate.event();
  for (int level = 0; level < 10'000; ++level) {
    const auto side = [&done, level] { EXPECT_EQ(done++ / 2, level); };
    top = rn::when_all(
        {queue.host_task(side, {.after = top}), queue.host_task(side, {.after = top})});
  }
  gate.trigger();
  top.wait();
  EXPECT_EQ(done, 20'000);
}

TEST(Dataflow, StackedDiamondsOfKernelsFollowTheirArrays) {
  const rn::Queue queue = dataflow_queue();
  const std::array<Words, 2> tips{Words(2), Words(2)};
  rn::UserEvent gate;
  queue.fill(tips[0], 0, {.after = gate.event()});
  std::array<Word, 2> expected{};
  const int levels = scaled(10'000);
  for (int level = 0; level < levels; ++level) {
    for (const int side : {0, 1}) {
      mix(queue, tips[1 - level % 2].slice(side, side + 1), tips[level % 2], Mode::overwrite,
          1 + side);
    }
    expected = {mixed(Mode::overwrite, 0, expected[1], 1),
                mixed(Mode::overwrite, 0, expected[0], 2)};
  }
  gate.trigger();
  EXPECT_TRUE(std::ranges::equal(tips[levels % 2].host_read(), expected));
}

TEST(Borrowed, SubmittingWaitsForWhatTheStreamCannotWaitFor) {
  const rn::Queue borrowed = rn::Queue::borrow(nullptr, rn::default_device());
  const Words digits(1);
  append(borrowed, digits, 1);
  const rn::Event slow =
      rn::Queue(rn::Device{}).host_task([] { std::this_thread::sleep_for(10ms); });
  append(borrowed, digits, 2, {.after = slow});
  EXPECT_TRUE(slow.done());
  EXPECT_EQ(digits.host_read()[0], 12U);
}

TEST(Borrowed, WorkBehindAnOpenUserEventIsRefusedAndChangesNothing) {
  const rn::Queue borrowed = rn::Queue::borrow(nullptr, rn::default_device());
  const Words digits(1);
  rn::UserEvent gate;
  append(rn::Queue(), digits, 1, {.after = gate.event()});
  EXPECT_TRUE(throws_error(rn::ErrorCode::invalid_state, "user event",
                           [&] { append(borrowed, digits, 9); }));
  gate.trigger();
  append(borrowed, digits, 2);
  borrowed.host_task([view = digits.write()] { view[0] = view[0] * 10 + 3; });
  borrowed.wait();
  EXPECT_EQ(digits.host_read()[0], 123U);
}

TEST(Borrowed, WorkPassesStraightThroughAReplay) {
  const rn::Queue borrowed = rn::Queue::borrow(nullptr, rn::default_device());
  const Words digits(1);
  const auto before = borrowed.device().counters().replayed_launches;
  rn::Replay replay;
  for (int step = 0; step < 4; ++step) {
    replay([&] {
      append(borrowed, digits, 1);
      append(borrowed, digits, 2);
    });
  }
  EXPECT_EQ(digits.host_read()[0], 12121212U);
  EXPECT_EQ(borrowed.device().counters().replayed_launches, before);
}

TEST(UserEvent, CanBeCompletedOnlyOnce) {
  rn::UserEvent gate;
  gate.trigger();
  const rn::UserEvent next;  // It may well get the same timeline.
  EXPECT_TRUE(throws_error(rn::ErrorCode::invalid_state, "already", [&] { gate.trigger(); }));
  EXPECT_TRUE(gate.event().done());
  EXPECT_FALSE(next.event().done());
}

}  // namespace
