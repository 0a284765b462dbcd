#pragma once

#include <optional>

#include "schedule/executor.hpp"

namespace runnel::detail {

/// The process's worker pool, and one device's launch thread. That thread releases work that was
/// parked or left in a batch, and all work of queues under Submission::worker. It starts when first
/// needed, and sleeps when idle. While the system refuses it, workers do its work.
class ThreadExecutor final : public Executor {
 public:
  void post_to_worker(Runnable& runnable) override;
  void post_to_launch_thread(Runnable& runnable) override;
  bool post_after(Clock::duration delay, Timer& timer) override;
  void keep_launch_thread_near() override;
  [[nodiscard]] bool has_spare_core() const override;
  [[nodiscard]] bool is_launch_thread_asleep() const override {
    return asleep_.load(std::memory_order_relaxed);
  }
  void pause_before_fetch(const Timeline& timeline, std::uint64_t done) const override;

 private:
  bool try_to_start() noexcept;
  void wake();
  std::optional<Clock::time_point> run_due_timers();
  void run_until_idle();
  [[noreturn]] void run_launch_thread();

  RunQueue posted_, new_timers_;
  // These two are the launch thread's.
  Runnable* timers_ = nullptr;
  bool has_moved_ = false;
  // Set before a last look at the two queues. The poster that clears it wakes the thread.
  alignas(cache_line) std::atomic<bool> asleep_ = true;
  std::atomic<int> callers_cpu_ = -1;      // Negative until the thread is asked to move.
  std::atomic<bool> has_started_ = false;  // Written under the next.
  Mutex starting_;
  Bell bell_;
};

}  // namespace runnel::detail
