// Much work, long chains and long pauses.
#include <gtest/gtest.h>
#include <pthread.h>

#include <atomic>
#include <ctime>
#include <runnel/runnel.hpp>
#include <thread>

#include "runtime/kernels.hpp"
#include "support/child.hpp"
#include "support/effort.hpp"
#include "support/expect_error.hpp"
#include "support/heap_bytes.hpp"
#include "support/thread_times.hpp"

namespace {

namespace rn = runnel;
using namespace kernels;
using namespace std::chrono_literals;

/// Calls `round` for a fifth as many times as asked, and then expects all of them to take no more.
template <class Round>
void expect_level_memory(int rounds, const Round& round) {
  for (int done = 0; done < rounds / 5; ++done) round();
  const rn::DeviceCounters before = rn::default_device().counters();
  const std::size_t heap = heap_bytes();
  for (int done = 0; done < rounds; ++done) round();
  const rn::DeviceCounters after = rn::default_device().counters();
  // Caches settle at the longest backlog that happens to occur.
  EXPECT_LE(heap_bytes(), heap + (2 << 20));
  EXPECT_LE(after.bytes_in_use, before.bytes_in_use + (64 << 10));
  EXPECT_LE(after.native_events_created, before.native_events_created + 1000);
}

TEST(Leaks, AMillionSubmissionsLeaveMemoryAndNativeEventsLevel) {
  const rn::Queue first;
  const rn::Queue second(rn::default_device(), {.order = rn::Order::dataflow});
  const Words count(1);
  const Words zero(1);
  Word submitted = 0;
  expect_level_memory(scaled(1000), [&] {
    for (int i = 0; i < 1000; ++i, ++submitted) {
      mix(i % 100 < 50 ? first : second, count, zero, Mode::add_atomically, 1);
    }
    ASSERT_EQ(sum(first, count).get(), submitted);
  });
}

TEST(Leaks, AHundredThousandRepartitionsLeaveThemLevelToo) {
  const rn::Array<int> colors(std::vector{0, 1, 1, 0});
  colors.prefetch(rn::default_device());
  const rn::Field field(colors);
  const rn::IndexSpace<> all = rn::Box<>(0, 4);
  expect_level_memory(scaled(10'000), [&] {
    rn::Partition<> reached;
    for (int i = 0; i < 5; ++i) {
      reached = rn::image(rn::pointers(field), rn::partition_by_field(all, field, 2), all);
    }
    ASSERT_EQ(reached[1].volume(), 1);
  });
}

TEST(RunawayProducer, IsHeldBack) {
  for (const rn::Order order : {rn::Order::in_order, rn::Order::dataflow}) {
    const rn::Queue queue(rn::default_device(), {.order = order});
    constexpr int tasks = 40'000;
    const auto length = 5us * (order == rn::Order::dataflow ? rn::detail::host_concurrency() : 4);
    std::atomic<int> done = 0;
    int longest_backlog = 0;
    for (int task = 0; task < tasks; ++task) {
      queue.host_task([&] {
        const auto end = std::chrono::steady_clock::now() + length;
        while (std::chrono::steady_clock::now() < end) continue;
        ++done;
      });
      longest_backlog = std::max(longest_backlog, task - done);
    }
    queue.wait();
    EXPECT_LT(longest_backlog, tasks / 4);
  }
}

/// A kernel that takes far longer to run than to submit.
rn::Event dawdle(const rn::Queue& queue, const Words& to, const Words& from) {
  if (queue.device().is_gpu()) return mix(queue, to, from, Mode::update, 8);
  return queue.single([] {
    const auto end = std::chrono::steady_clock::now() + 10us;
    while (std::chrono::steady_clock::now() < end) continue;
  });
}

TEST(RunawayProducer, OfKernelsIsHeldBack) {
  for (const rn::Submission submission : {rn::Submission::instant, rn::Submission::worker}) {
    const rn::Queue queue(rn::default_device(), {.submission = submission});
    const Words to(1);
    const Words from(1);
    dawdle(queue, to, from).wait();
    std::vector<rn::Event> events(12'000);
    for (rn::Event& event : events) event = dawdle(queue, to, from);
    EXPECT_TRUE(events[events.size() / 2].done());
    queue.wait();
  }
}

enum class Fate { runs, fails, is_dropped };

void* run_long_chain(void* chosen) {
  const Fate fate = *static_cast<Fate*>(chosen);
  const int length = scaled(1'000'000);
  const std::array queues{rn::Queue(), rn::Queue()};
  const Words count(1);
  const Words zero(1);
  static auto& gate = *new rn::UserEvent();
  gate = rn::UserEvent();
  rn::Event last = gate.event();
  for (int i = 0; i < length; ++i) {
    last = mix(queues[i / 512 % 2], count, zero, Mode::add_atomically, 1, {.after = last});
  }
  if (fate == Fate::is_dropped) leave_child();
  if (fate == Fate::fails) {
    gate = rn::UserEvent();
    EXPECT_TRUE(throws_error(rn::ErrorCode::task_failed, "user event", [&] { last.wait(); }));
  } else {
    gate.trigger();
    EXPECT_EQ(count.host_read()[0], static_cast<Word>(length));
  }
  return nullptr;
}

void run_long_chain_on_small_stacks(Fate fate) {
  pthread_attr_t small;
  pthread_attr_init(&small);
#ifdef TEST_SANITIZES_THREAD
  pthread_attr_setstacksize(&small, 2 << 20);  // It keeps about 1 MiB of its own there.
#else
  pthread_attr_setstacksize(&small, 256 << 10);
#endif
  ASSERT_EQ(pthread_setattr_default_np(&small), 0);  // For Runnel's own threads too.
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &small, run_long_chain, &fate), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&small);
}

TEST(LongChainDeathTest, RunsFailsOrIsDroppedWithoutRecursion) {
  for (const Fate fate : {Fate::runs, Fate::fails, Fate::is_dropped}) {
    in_child([fate] { run_long_chain_on_small_stacks(fate); });
  }
}

/// Whether the process takes under 2% of a core. The first window may hold the end of earlier work.
testing::AssertionResult is_idle() {
  auto failure = testing::AssertionFailure() << "percent of a core, in windows of 250 ms:";
  for (int window = 0; window < 8; ++window) {
    auto before = thread_times();
    const std::clock_t start = std::clock();
    std::this_thread::sleep_for(250ms);
    const double share = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / 0.25;
    if (share < 0.02) return testing::AssertionSuccess();
    failure << "\n" << 100 * share << " in all";
    for (const auto& [thread, seconds] : thread_times()) {
      const double percent = 100 * (seconds - before[thread]) / 0.25;
      if (percent >= 0.05) failure << ", " << percent << " on " << thread;
    }
  }
  return failure;
}

TEST(IdleBurn, IsUnderTwoPercentOfACore) {
  const rn::Queue queue(rn::default_device(), {.submission = rn::Submission::worker});
  const Words digits(1);
  auto* const open = static_cast<int*>(queue.allocate_pinned(sizeof(int)));
  *open = 1;
  hold_until(queue, open);
  append(queue, digits, 1).wait();
  EXPECT_TRUE(is_idle()) << "when idle";

  std::atomic<bool> awake = false;
  queue.host_task([&] { awake.wait(false); });
  append(queue, digits, 2);
  EXPECT_TRUE(is_idle()) << "while a task sleeps";
  awake = true;
  awake.notify_one();
  queue.wait();

  *open = 0;
  hold_until(queue, open);
  const rn::Event parked = queue.host_task([] {});
  EXPECT_TRUE(is_idle()) << "while a kernel runs";
  EXPECT_FALSE(parked.done());
  std::atomic_ref(*open).store(1);
  queue.wait();
  queue.free(open);
}

}  // namespace
