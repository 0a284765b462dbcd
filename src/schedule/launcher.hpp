#pragma once

#include <mutex>

#include "backend/host/runnable.hpp"
#include "core/internal.hpp"

namespace runnel::detail {

class Lane;

/// A device's launch thread. It releases work that was parked, and all work of queues under
/// Submission::worker. It starts when first needed, and sleeps when idle.
class Launcher {
 public:
  explicit Launcher(Device /*device*/) {}
  static Launcher& of(Device device) { return per_device<Launcher>(device); }

  /// Makes the thread the lane's driver.
  void post(Lane& lane);
  /// Moves the thread to cores that share a cache with the calling thread's, once.
  void move_near_caller();
  [[nodiscard]] bool is_awake() const { return !asleep_; }

 private:
  [[noreturn]] void run();

  RunQueue lanes_;
  // Set before a last look at lanes_. The poster that clears it starts or wakes the thread.
  alignas(cache_line) std::atomic<bool> asleep_ = true;
  std::atomic<int> callers_cpu_ = -1;  // Negative until the thread is asked to move.
  std::once_flag started_;
  Bell bell_;
};

}  // namespace runnel::detail
