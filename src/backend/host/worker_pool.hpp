// The threads that run host loops, host tasks and emulated streams.
#pragma once

#include <atomic>
#include <vector>

#include "backend/host/loop_board.hpp"
#include "backend/host/seats.hpp"
#include "backend/host/starvation_monitor.hpp"
#include "core/runnable.hpp"
#include "core/waiting.hpp"

namespace runnel::detail {

/// One worker for each permitted core, started when first needed. Each has a queue, and steals when
/// that is empty. Idle workers spin briefly and then sleep. While workers are blocked in tasks and
/// others are queued, spare workers take their place.
class WorkerPool final : SleepObserver, StarvationMonitor::Pool {
 public:
  WorkerPool();
  static WorkerPool& instance() { return immortal<WorkerPool>(); }
  /// RUNNEL_WORKERS, or the permitted cores.
  static int configured_size();

  [[nodiscard]] int size() const { return size_; }
  void post(Runnable& runnable);
  void run_loop(Index count, RangeFunction function, const void* context);

 private:
  void on_sleep() override;
  void on_wake() override { --waiting_; }
  [[nodiscard]] bool has_queued() const override;
  void add_spare_worker() override;

  void work(int home, bool is_spare);
  Runnable* find(int home);
  Runnable* find_elsewhere(int home);
  Runnable* take_posted(int home);
  Runnable* search(int home, std::uint64_t& edition);
  void sleep(std::uint64_t edition);
  void call_for_help();
  bool start_worker();

  const int size_;
  std::vector<RunQueue> queues_;
  LoopBoard loops_;
  Seats seats_;
  StarvationMonitor monitor_;

  // What threads outside the pool post, newest first.
  alignas(cache_line) std::atomic<Runnable*> posted_ = nullptr;
  // While work streams in, it is taken in batches, so that its poster keeps that cache line.
  alignas(cache_line) std::atomic<Clock::time_point> let_gather_until_{};

  // A poster adds work and then reads these; a worker changes them and then looks for work.
  alignas(cache_line) std::atomic<int> searching_ = 0;
  alignas(cache_line) std::atomic<int> sleeping_ = 0;
  std::atomic<bool> waking_ = false;  // A sleeper has been called and is not searching yet.
  std::atomic<int> started_ = 0;
  std::atomic<int> waiting_ = 0;  // Threads of the pool that sleep in one of Runnel's waits.
  std::atomic<int> spare_workers_ = 0;
  Bell bell_;
};

}  // namespace runnel::detail
