// A Replay is a hint to the sinks of a step's lanes that they should gather its kernels.
#pragma once

#include <atomic>
#include <memory>

#include "schedule/scheduler.hpp"

namespace runnel::detail {

/// The thread that has set `in_use` is the only one to use the rest.
struct ReplayState {
  ReplayState() = default;
  ReplayState(const ReplayState&) = delete;
  ReplayState& operator=(const ReplayState&) = delete;
  ~ReplayState();

  /// The batch for work that has been placed on this lane. If the lane cannot gather, it flushes
  /// all batches, since that work may wait for theirs by other means, and gives null.
  Batch* batch_for(const Lane& lane) noexcept;
  void flush() noexcept;

  struct OfDevice {
    Scheduler* scheduler;
    std::unique_ptr<Batch> batch;
  };

  std::atomic<bool> in_use = false;
  RecycledVector<OfDevice> batches;
};

}  // namespace runnel::detail
