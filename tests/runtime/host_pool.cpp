#include <gtest/gtest.h>

#include <atomic>
#include <latch>
#include <mutex>
#include <runnel/runnel.hpp>
#include <set>
#include <thread>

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

}  // namespace
