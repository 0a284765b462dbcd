#pragma once

#include <mutex>

#include "core/locks.hpp"
#include "core/timeline.hpp"

namespace runnel::detail {

/// A thread that polls a device's timelines while they have listeners, and otherwise sleeps. Stream
/// callbacks would do without it, but they cost more and never come after a device fault.
class Poller {
 public:
  void add(Timeline& timeline);

 private:
  [[noreturn]] void run();
  /// Returns whether anything has changed.
  bool poll(RecycledVector<Timeline*>& awaited_timelines);

  std::once_flag started_;
  Bell bell_;
  std::atomic<bool> asleep_ =
      false;  // Set before a last look at arrivals_ RUNNEL_GUARDED_BY(lock_), so none is missed.
  SpinLock lock_;
  RecycledVector<Timeline*> arrivals_;
};

}  // namespace runnel::detail
