#include <gtest/gtest.h>
#include <pthread.h>
#include <sched.h>

#include <atomic>
#include <cstdlib>
#include <latch>
#include <mutex>
#include <runnel/runnel.hpp>
#include <set>
#include <thread>

#include "support/expect_error.hpp"

namespace {

namespace rn = runnel;
using namespace std::chrono_literals;

rn::Queue dataflow_queue() { return rn::Queue(rn::Device{}, {.order = rn::Order::dataflow}); }

TEST(HostPool, ALoopRunsOnEveryWorker) {
  const int workers = rn::detail::host_concurrency();
  std::mutex mutex;
  std::set<std::thread::id> threads;
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  const auto seen = [&] {
    const std::lock_guard guard(mutex);
    threads.insert(std::this_thread::get_id());
    return static_cast<int>(threads.size());
  };
  const auto body = [&](rn::Index) {
    while (seen() < workers && std::chrono::steady_clock::now() < deadline)
      std::this_thread::yield();
  };
  rn::Queue(rn::Device{}).parallel_for(workers, body).wait();
  EXPECT_EQ(static_cast<int>(threads.size()), workers);
}

void run_within_one_core() {
  cpu_set_t one;
  CPU_ZERO(&one);
  const int cpu = sched_getcpu();
  CPU_SET(cpu, &one);
  sched_setaffinity(0, sizeof one, &one);
  std::atomic<bool> strayed = false;
  rn::Queue(rn::Device{})
      .parallel_for(100'000,
                    [&](rn::Index) {
                      if (sched_getcpu() != cpu) strayed = true;
                    })
      .wait();
  std::exit(strayed || rn::detail::host_concurrency() != 1 ? 1 : 0);
}

TEST(HostPoolDeathTest, WorkersFollowTheAffinityMask) {
  if (!rn::why_no_gpu().empty()) {
    EXPECT_EXIT(run_within_one_core(), testing::ExitedWithCode(0), "");
  } else {
    GTEST_SKIP() << "finding a GPU has fixed the mask before the test could narrow it";
  }
}

TEST(HostPool, MoreBlockedTasksThanWorkersAllGetToRun) {
  const rn::Queue queue = dataflow_queue();
  const int tasks = rn::detail::host_concurrency() + 20;
  std::latch all_started(tasks);
  for (int task = 0; task < tasks; ++task) queue.host_task([&] { all_started.arrive_and_wait(); });
  EXPECT_TRUE(queue.mark().wait_for(60s));
}

TEST(HostPool, SpinningTasksDoNotStarveWhatTheyWaitFor) {
  const rn::Queue queue = dataflow_queue();
  const int tasks = rn::detail::host_concurrency() + 1;
  std::atomic<int> started = 0;
  for (int task = 0; task < tasks; ++task) {
    queue.host_task([&] {
      for (++started; started < tasks;) std::this_thread::yield();
    });
  }
  EXPECT_TRUE(queue.mark().wait_for(60s));
}

void resubmit_until(const rn::Queue& queue, const std::atomic<bool>& stop, std::latch& ended) {
  if (stop) return ended.count_down();
  queue.host_task([&] { resubmit_until(queue, stop, ended); });
}

TEST(HostPool, TasksThatKeepSubmittingDoNotStarveOthers) {
  const int chains = rn::detail::host_concurrency();
  const std::vector<rn::Queue> queues(chains, dataflow_queue());
  std::atomic<bool> stop = false;
  std::latch ended(chains);
  for (const rn::Queue& queue : queues) resubmit_until(queue, stop, ended);
  std::this_thread::sleep_for(10ms);
  EXPECT_TRUE(dataflow_queue().host_task([&] { stop = true; }).wait_for(60s));
  stop = true;
  ended.wait();
  queues[0].wait();
}

int depth_reached(const rn::Queue& queue, int levels) {
  int below = 0;
  if (levels > 0) queue.host_task([&] { below = 1 + depth_reached(queue, levels - 1); }).wait();
  return below;
}

TEST(HostPool, TasksThatWaitForTasksFinish) {
  EXPECT_EQ(depth_reached(dataflow_queue(), 100), 100);
}

TEST(HostPool, ARunawayProducerIsHeldBack) {
  for (const rn::Order order : {rn::Order::in_order, rn::Order::dataflow}) {
    const rn::Queue queue(rn::Device{}, {.order = order});
    constexpr int tasks = 40'000;
    std::atomic<int> done = 0;
    int longest_backlog = 0;
    for (int task = 0; task < tasks; ++task) {
      queue.host_task([&] {
        for (const auto end =
                 std::chrono::steady_clock::now() + 5us * rn::detail::host_concurrency();
             std::chrono::steady_clock::now() < end;) {
        }
        ++done;
      });
      longest_backlog = std::max(longest_backlog, task - done);
    }
    queue.wait();
    EXPECT_LT(longest_backlog, tasks / 4);
  }
}

/// A million operations behind a user event, run or failed from a thread with a small stack.
void* run_long_chain(void* fail) {
  constexpr int length = 1'000'000;
  const std::array queues{rn::Queue(rn::Device{}), rn::Queue(rn::Device{})};
  int ran = 0;
  rn::UserEvent gate;
  rn::Event last = gate.event();
  for (int i = 0; i < length; ++i)
    last = queues[i / 8 % 2].host_task([&] { ++ran; }, {.after = last});
  if (fail != nullptr) {
    gate = rn::UserEvent();
    EXPECT_TRUE(throws_error(rn::ErrorCode::task_failed, "user event", [&] { last.wait(); }));
  } else {
    gate.trigger();
    last.wait();
  }
  EXPECT_EQ(ran, fail != nullptr ? 0 : length);
  return nullptr;
}

TEST(HostPool, ALongChainRunsOrFailsWithoutRecursion) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 256 << 10);
  for (void* fail : {static_cast<void*>(nullptr), static_cast<void*>(&small)}) {
    pthread_t thread{};
    ASSERT_EQ(pthread_create(&thread, &small, run_long_chain, fail), 0);
    pthread_join(thread, nullptr);
  }
  pthread_attr_destroy(&small);
}

}  // namespace
