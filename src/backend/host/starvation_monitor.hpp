// Notices when tasks are queued behind workers that are blocked in the user's own code.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "core/recycler.hpp"
#include "core/sync.hpp"

namespace runnel::detail {

/// A thread that runs only while tasks are queued and no worker is free. It asks for a spare worker
/// for each worker that the kernel reports as asleep in one task. A task that spins cannot be told
/// from one that computes, so when nothing at all moves it also adds one, ever more seldom.
class StarvationMonitor {
 public:
  class Pool {
   public:
    [[nodiscard]] virtual bool has_queued() const = 0;
    virtual void add_spare_worker() = 0;

   protected:
    ~Pool() = default;
  };

  /// The monitor's record of one thread of the pool, which holds it for its whole life.
  class alignas(cache_line) Worker {
   public:
    explicit Worker(StarvationMonitor& monitor);
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;
    ~Worker();

    void begin_task() { step(); }
    void end_task() { step(); }

   private:
    friend class StarvationMonitor;
    void step() { steps_.store(steps_.load(relaxed) + 1, relaxed); }

    StarvationMonitor& monitor_;
    const int thread_id_;
    std::atomic<std::uint64_t> steps_ = 0;  // Odd while in a task.
    std::uint64_t steps_seen_ = 0;          // `steps_` at the monitor's last sample.
  };

  StarvationMonitor(Pool& pool, int cores) : pool_(pool), cores_(cores) {}

  /// Has the monitor's thread poll the workers until the queues are empty.
  void arm();

 private:
  static constexpr auto relaxed = std::memory_order_relaxed;

  struct Sample {
    int threads = 0, asleep = 0;
    bool moved = false;
  };

  [[noreturn]] void run();
  void poll_while_queued();
  Sample sample_workers();

  Pool& pool_;
  const int cores_;
  std::once_flag started_;
  std::atomic<bool> armed_ = false;  // Whoever sets it wakes the thread.
  Bell bell_;
  Mutex mutex_;
  RecycledVector<Worker*> threads_ RUNNEL_GUARDED_BY(mutex_);
};

}  // namespace runnel::detail
