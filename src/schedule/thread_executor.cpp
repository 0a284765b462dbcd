#include "schedule/thread_executor.hpp"

#include <hwloc.h>
#include <hwloc/glibc-sched.h>
#include <unistd.h>

#include <cstdio>
#include <memory>
#include <utility>

#include "backend/host/worker_pool.hpp"
#include "core/cores.hpp"
#include "core/process.hpp"

namespace runnel::detail {
namespace {

using namespace std::chrono_literals;

/// Binds this thread to the other cores of the smallest cache, or package, that `cpu` shares.
void bind_near(int cpu) {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) return;
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(topology,
                                                                          hwloc_topology_destroy);
  // Looking at devices could create contexts, and visiting each core would leave the mask.
  hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
  hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
  if (hwloc_topology_load(topology) != 0) return;
  hwloc_obj_t unit = hwloc_get_pu_obj_by_os_index(topology, cpu);
  hwloc_obj_t core =
      unit == nullptr ? nullptr : hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, unit);
  if (core == nullptr) return;
  for (hwloc_obj_t shared = core->parent; shared != nullptr; shared = shared->parent) {
    cpu_set_t near;
    hwloc_cpuset_to_glibc_sched_affinity(topology, shared->cpuset, &near, sizeof near);
    CPU_AND(&near, &near, &permitted_cpus());
    for (int own = 0; own < CPU_SETSIZE; ++own) {
      if (hwloc_bitmap_isset(core->cpuset, own) != 0) CPU_CLR(own, &near);
    }
    // With a single core to run on, it would be stuck if the caller moved there.
    if (CPU_COUNT(&near) < 2) continue;
    sched_setaffinity(0, sizeof near, &near);
    return;
  }
}

}  // namespace

void ThreadExecutor::post_to_worker(Runnable& runnable) { WorkerPool::instance().post(runnable); }

void ThreadExecutor::pause_before_fetch(const Timeline& timeline, std::uint64_t done) const {
  if (has_one_cpu()) return;
  const Clock::time_point until = Clock::now() + 3us;
  while (timeline.demanded() < done && Clock::now() < until) cpu_relax();
}

bool ThreadExecutor::has_spare_core() const {
  if (permitted_core_count() < 2) return false;
  int running = 0;
  if (std::FILE* file = std::fopen("/proc/loadavg", "re")) {
    if (std::fscanf(file, "%*s %*s %*s %d", &running) != 1) running = 0;  // NOLINT(cert-err34-c)
    std::fclose(file);
  }
  return running - (asleep_ ? 0 : 1) < sysconf(_SC_NPROCESSORS_ONLN);
}

bool ThreadExecutor::try_to_start() noexcept try {
  const Guard guard(starting_);
  if (!has_started_) start_helper_thread("runnel-launch", [this] { run_launch_thread(); });
  return has_started_ = true;
} catch (const std::exception&) {
  return false;
}

void ThreadExecutor::post_to_launch_thread(Runnable& runnable) {
  if (!has_started_ && !try_to_start()) return post_to_worker(runnable);
  posted_.push(runnable, runnable);
  wake();
}

bool ThreadExecutor::post_after(Clock::duration delay, Timer& timer) {
  if (!has_started_ && !try_to_start()) return false;
  timer.due = Clock::now() + delay;
  new_timers_.push(timer, timer);
  wake();
  return true;
}

void ThreadExecutor::wake() {
  if (asleep_ && asleep_.exchange(false)) bell_.wake_one();
}

void ThreadExecutor::keep_launch_thread_near() {
  if (callers_cpu_.load(std::memory_order_relaxed) < 0) callers_cpu_ = sched_getcpu();
}

/// Returns when the next one is due, of those that had been posted before the call.
std::optional<Clock::time_point> ThreadExecutor::run_due_timers() {
  while (Runnable* timer = new_timers_.pop()) timer->next_runnable = std::exchange(timers_, timer);
  std::optional<Clock::time_point> next;
  for (Runnable** link = &timers_; *link != nullptr;) {
    auto& timer = static_cast<Timer&>(**link);
    if (timer.due <= Clock::now()) {
      *link = timer.next_runnable;
      timer.run();
    } else {
      next = std::min(next.value_or(timer.due), timer.due);
      link = &timer.next_runnable;
    }
  }
  return next;
}

/// More work tends to follow, so it spins for a while. A timer alone is no reason to.
void ThreadExecutor::run_until_idle() {
  for (Backoff backoff(500us); !backoff.is_sleeping(); backoff.pause()) {
    do {
      if (Runnable* runnable = posted_.pop()) {
        runnable->run();
        backoff = Backoff(500us);
      }
      run_due_timers();
    } while (!posted_.empty());
    if (!has_moved_ && callers_cpu_ >= 0) {
      has_moved_ = true;
      bind_near(callers_cpu_);
    }
  }
}

void ThreadExecutor::run_launch_thread() {
  while (true) {
    if (!posted_.empty()) run_until_idle();
    const std::optional<Clock::time_point> next_due = run_due_timers();
    const std::uint32_t epoch = bell_.epoch();
    asleep_ = true;
    if (posted_.empty() && new_timers_.empty()) {
      next_due ? bell_.sleep(epoch, *next_due - Clock::now()) : bell_.sleep(epoch);
    }
    asleep_ = false;
  }
}

}  // namespace runnel::detail
