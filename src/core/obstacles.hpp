// The user events, open accesses and host tasks that a timeline's work follows, however indirectly.
// root_of() sees only what holds up the first unfinished operation. Runnel::mpi must also know of
// an obstacle behind that, since waiting for such work could deadlock.
#pragma once

#include <array>
#include <atomic>

#include "core/timeline_status.hpp"

namespace runnel::detail {

/// Any thread may call any member.
class Obstacles {
 public:
  static constexpr std::size_t most = 4;

  /// It takes no lock.
  [[nodiscard]] bool may_have_any() const { return has_any_.load(std::memory_order_acquire); }
  /// Notes that `operation` and those after it follow the obstacle. Only the oldest few that are
  /// not done, and the newest, are kept.
  void add(Event operation, Event obstacle);
  /// The unfinished ones that `operation` follows, oldest first, and then default events.
  [[nodiscard]] std::array<Event, most> before(Event operation);

 private:
  void forget_done(const Timeline& own) RUNNEL_REQUIRES(lock_);

  std::atomic<bool> has_any_ = false;  // Written under the lock.
  SpinLock lock_;
  std::uint8_t count_ RUNNEL_GUARDED_BY(lock_) = 0;
  std::array<Stall, most> known_ RUNNEL_GUARDED_BY(lock_);
};

}  // namespace runnel::detail
