// Everything that orders, places and releases the work of one device.
#pragma once

#include <memory>
#include <vector>

#include "memory/memory_manager.hpp"
#include "schedule/batch.hpp"
#include "schedule/lane_pool.hpp"
#include "schedule/lane_set.hpp"
#include "schedule/spares.hpp"

namespace runnel::detail {

/// It reaches the device, threads and the time only through what it is made with, so a test can
/// step it by hand. It and those three must last for ever, as its timelines do. Any thread may call
/// any member.
class Scheduler {
 public:
  Scheduler(Device device, Backend& backend, Executor& executor, TimeSource& time)
      : device_(device),
        backend_(backend),
        executor_(executor),
        time_(time),
        memory_(device, backend, time) {}
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] Backend& backend() const { return backend_; }
  [[nodiscard]] Executor& executor() const { return executor_; }
  [[nodiscard]] TimeSource& time() const { return time_; }

  MemoryManager& memory() { return memory_; }
  LanePool& lanes() { return lanes_; }
  /// The lanes for work that belongs to no queue, such as transfers.
  LaneSet& housekeeping() { return housekeeping_; }
  Spares<Batch>& spare_batches() { return spare_batches_; }
  Spares<SideStream>& spare_side_streams() { return spare_side_streams_; }

  /// Places and dispatches such work.
  Event run_housekeeping(std::unique_ptr<Work> work);

  /// Called after a queue of this device has dispatched work. While the device is short of memory,
  /// it pauses until that work is released. Otherwise later uploads would run ahead of their
  /// kernels, and evict one another.
  void limit_backlog_in_shortage(Event submitted) {
    if (!memory_.waiting().is_empty()) [[unlikely]] {
      apply_backpressure(submitted);
    }
  }

 private:
  void apply_backpressure(Event submitted);

  const Device device_;
  Backend& backend_;
  Executor& executor_;
  TimeSource& time_;

  MemoryManager memory_;
  Backpressure shortage_backpressure_;
  LanePool lanes_{*this};
  LaneSet housekeeping_{*this, LaneSet::Purpose::housekeeping};
  Spares<Batch> spare_batches_;
  Spares<SideStream> spare_side_streams_;
};

/// The process's scheduler for a device, with real threads and the real clock. Activates the device
/// if need be.
Scheduler& scheduler_of(Device device);

}  // namespace runnel::detail
