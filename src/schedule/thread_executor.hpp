#pragma once

#include <mutex>

#include "schedule/executor.hpp"

namespace runnel::detail {

/// The process's worker pool, and one device's launch thread. That thread releases work that was
/// parked, and all work of queues under Submission::worker. It starts when first needed, and sleeps
/// when idle.
class ThreadExecutor final : public Executor {
 public:
  void post_to_worker(Runnable& runnable) override;
  void post_to_launch_thread(Runnable& runnable) override;
  void keep_launch_thread_near() override;
  [[nodiscard]] bool has_spare_core() const override;
  void pause_before_fetch(const Timeline& timeline, std::uint64_t done) const override;

 private:
  [[noreturn]] void run_launch_thread();

  RunQueue posted_;
  // Set before a last look at posted_. The poster that clears it starts or wakes the thread.
  alignas(cache_line) std::atomic<bool> asleep_ = true;
  std::atomic<int> callers_cpu_ = -1;  // Negative until the thread is asked to move.
  std::once_flag started_;
  Bell bell_;
};

}  // namespace runnel::detail
