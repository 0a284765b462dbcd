#include "backend/host/worker_pool.hpp"

#include <system_error>
#include <thread>
#include <utility>

#include "core/cores.hpp"
#include "core/known_settings.hpp"
#include "core/process.hpp"

namespace runnel::detail {
namespace {

using namespace std::chrono_literals;

constexpr auto spin_before_sleep = 300us;
/// Between them, the idle workers look at the queues about this often. Looking more often would
/// take the queues' cache lines away from the thread that is filling them.
constexpr auto look_interval = 400ns;
constexpr auto gathering_time = 8us;
/// How long a thread waits before it takes over part of another's share of a loop.
constexpr Clock::duration longest_patience = 25us;

/// A busy worker looks at the other queues once in this many tasks.
constexpr unsigned runs_between_steals = 64;

thread_local int home_queue = -1;
thread_local bool has_seat = false;  // A spare worker has none.

}  // namespace

int WorkerPool::configured_size() {
  static const auto size = setting::workers();
  return size ? static_cast<int>(*size) : permitted_core_count();
}

WorkerPool::WorkerPool()
    : size_(configured_size()),
      queues_(size_),
      loops_(size_),
      seats_(size_),
      monitor_(*this, size_) {}

void WorkerPool::post(Runnable& runnable) {
  if (const int home = home_queue; home >= 0) {
    queues_[home].push(runnable, runnable);
    call_for_help();
    return;
  }
  Runnable* older = posted_.load(std::memory_order_relaxed);
  do {
    runnable.next_runnable = older;
  } while (!posted_.compare_exchange_weak(older, &runnable));
  // Whoever takes the list calls for more help if there is more than it can run.
  if (older == nullptr) call_for_help();
}

void WorkerPool::call_for_help() {
  if (searching_ > 0) {
    if (loops_.has_open()) monitor_.arm();
  } else if (sleeping_ > 0) {
    if (!waking_.exchange(true)) bell_.wake_one();
  } else if (start_worker()) {
    return;
  } else if (waiting_ > spare_workers_) {
    add_spare_worker();
  } else {
    monitor_.arm();
  }
}

bool WorkerPool::start_worker() {
  for (int index = started_; index < size_;) {
    if (!started_.compare_exchange_weak(index, index + 1)) continue;
    ++searching_;
    try {
      start_helper_thread("runnel-worker", [this, index] { work(index, false); });
    } catch (const std::system_error&) {
      --searching_;
      return false;
    }
    return true;
  }
  return false;
}

void WorkerPool::add_spare_worker() {
  const int home = spare_workers_++ % size_;
  ++searching_;
  try {
    start_helper_thread("runnel-spare", [this, home] { work(home, true); });
  } catch (const std::system_error&) {
    --searching_;
    --spare_workers_;
    monitor_.arm();
  }
}

void WorkerPool::on_sleep() {
  ++waiting_;
  if (has_queued()) call_for_help();
}

bool WorkerPool::has_queued() const {
  return posted_.load() != nullptr ||
         std::any_of(queues_.begin(), queues_.end(), [](const RunQueue& q) { return !q.empty(); });
}

Runnable* WorkerPool::take_posted(int home) {
  const Clock::time_point now = Clock::now();
  if (now < let_gather_until_.load(std::memory_order_relaxed)) return nullptr;
  if (posted_.load() == nullptr) return nullptr;
  Runnable* const newest = posted_.exchange(nullptr);
  Runnable* oldest = nullptr;
  for (Runnable* runnable = newest; runnable != nullptr;) {
    Runnable* older = std::exchange(runnable->next_runnable, oldest);
    oldest = std::exchange(runnable, older);
  }
  if (oldest == newest) return oldest;
  let_gather_until_.store(now + gathering_time, std::memory_order_relaxed);
  queues_[home].push(*oldest->next_runnable, *newest);
  return oldest;
}

Runnable* WorkerPool::find(int home) {
  Runnable* own = queues_[home].pop();
  return own != nullptr ? own : find_elsewhere(home);
}

Runnable* WorkerPool::find_elsewhere(int home) {
  if (Runnable* posted = take_posted(home)) return posted;
  for (int step = 1; step < size_; ++step) {
    if (Runnable* stolen = queues_[(home + step) % size_].pop()) return stolen;
  }
  return nullptr;
}

/// Entered as a searcher, and left as none. Returns null after a while with nothing to do. A thread
/// that helps with a loop still counts as searching, which keeps the count off a short loop's path.
Runnable* WorkerPool::search(int home, std::uint64_t& edition) {
  Clock::time_point now = Clock::now();
  Clock::time_point idle_since = now;
  Clock::time_point next_look = now;
  bool has_met_loop = false;
  for (;; now = Clock::now()) {
    if (const std::uint64_t latest = loops_.edition(); latest != edition) {
      edition = latest;
      if (has_queued()) monitor_.arm();
      if (has_seat) seats_.take(home);
      has_met_loop = true;
      if (loops_.help(home, false)) idle_since = Clock::now();
    } else if (now < next_look) {
      cpu_relax();
    } else if (Runnable* runnable = find(home)) {
      if (--searching_ == 0 && has_queued()) call_for_help();
      return runnable;
    } else if (now - idle_since > longest_patience && loops_.help(home, true)) {
      idle_since = Clock::now();
    } else if (now - idle_since > spin_before_sleep) {
      --searching_;
      return nullptr;
    } else {
      next_look = now + look_interval * searching_.load(std::memory_order_relaxed);
      if (now - idle_since <= 10us && !has_one_cpu()) continue;
      if (has_seat && std::exchange(has_met_loop, false)) seats_.move_if_shared(home);
      std::this_thread::yield();
    }
  }
}

void WorkerPool::sleep(std::uint64_t edition) {
  const std::uint32_t epoch = bell_.epoch();
  ++sleeping_;
  // A call that found no sleeper to answer it must not silence the next one.
  waking_ = false;
  if (!has_queued() && loops_.edition() == edition) bell_.sleep(epoch);
  ++searching_;
  --sleeping_;
  waking_ = false;
}

void WorkerPool::work(int home, bool is_spare) {
  home_queue = home;
  has_seat = !is_spare;
  this_thread_state().observer = this;
  StarvationMonitor::Worker monitored(monitor_);
  std::uint64_t edition = 0;  // Of the loop board, when this thread last looked.
  while (true) {
    Runnable* runnable = search(home, edition);
    if (runnable == nullptr) {
      if (is_spare) break;
      seats_.leave(home);
      sleep(edition);
      continue;
    }
    for (unsigned runs = 1; runnable != nullptr; ++runs) {
      monitored.begin_task();
      runnable->run();
      monitored.end_task();
      // Tasks that keep posting tasks must not starve those in other queues.
      runnable = runs % runs_between_steals == 0 ? find_elsewhere(home) : nullptr;
      // While it was moving a batch, the workers that could share it may have gone to sleep.
      if (runnable != nullptr && has_queued()) call_for_help();
      if (runnable == nullptr) runnable = queues_[home].pop();
    }
    ++searching_;
  }
  --spare_workers_;
  if (has_queued()) call_for_help();
}

void WorkerPool::run_loop(Index count, RangeFunction function, const void* context) {
  SharedLoop* loop = size_ > 1 ? loops_.post(count, function, context) : nullptr;
  if (loop == nullptr) {
    run_range(function, context, 0, count);
    return;
  }
  const bool all_awake = sleeping_ == 0 && started_ == size_;
  if (!all_awake) {
    if (sleeping_ > 0) bell_.wake_all();
    while (start_worker()) {
    }
  }
  const int part = std::max(home_queue, 0);
  if (has_seat) seats_.take(part);
  const Clock::time_point start = Clock::now();
  loop->help(part, false);
  // Workers that are awake get a moment to take their own parts, whose data their caches hold.
  const auto patience = std::clamp<Clock::duration>(Clock::now() - start, 2us, longest_patience);
  Backoff backoff(2ms);
  while (all_awake && !loop->is_finished() && backoff.elapsed() < patience) backoff.pause();
  if (!loop->is_finished()) loop->help(part, true);
  while (!loop->is_finished()) backoff.pause();
  loop->close();
}

void run_host_loop(Index count, RangeFunction function, const void* context) {
  if (count == 1) run_range(function, context, 0, 1);
  if (count <= 1) return;
  enter_runtime();
  WorkerPool::instance().run_loop(count, function, context);
}

int host_concurrency() { return WorkerPool::configured_size(); }

}  // namespace runnel::detail
