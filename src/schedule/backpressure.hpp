// Pausing a submitter that is too far ahead of its work.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "core/time_source.hpp"

namespace runnel::detail {

/// Work that has piled up somewhere.
struct Backlog {
  std::uint64_t size, limit;
  std::uint64_t progress;  ///< Changes whenever some of it goes.
  /// When this event has reached this stage, about half of the limit is left.
  Event relief;
  Stage stage;
};

/// The one policy for every kind of backlog. Above its limit, a submitter waits until half of the
/// limit is left, for as long as the work keeps moving. When nothing moves it cannot wait for good,
/// since a task may be waiting for a later submission. So it goes on at a trickle, and if that lets
/// the backlog grow before the work moves again, it is more patient the next time.
///
/// Any thread may call any member.
class Backpressure {
 public:
  /// What each submission is delayed by while nothing moves.
  static constexpr std::chrono::microseconds trickle{100};
  /// How long work that is known to be running may seem to stand still, at first.
  static constexpr std::chrono::milliseconds first_patience{100};

  /// If so, apply() must be called for every submission. Otherwise now and then is enough.
  [[nodiscard]] bool is_stalled() const { return stalled_.load(std::memory_order_relaxed); }
  /// Never waits for a backlog that only the program can clear, such as one behind a user event.
  void apply(TimeSource& time, const std::function<Backlog()>& measure);

 private:
  Clock::duration time_to_wait(const Backlog& backlog, Clock::duration least,
                               Clock::time_point now);
  void note_stall(const Backlog& backlog, Clock::time_point since);
  void reset();

  std::atomic<bool> stalled_ = false;  // Written under the lock.
  SpinLock lock_;
  std::uint64_t stalled_at_ RUNNEL_GUARDED_BY(lock_) = 0;  // The progress.
  Clock::time_point stalled_since_ RUNNEL_GUARDED_BY(lock_);
  std::uint64_t size_when_stalled_ RUNNEL_GUARDED_BY(lock_) = 0;
  Clock::duration patience_ RUNNEL_GUARDED_BY(lock_){};
  std::uint64_t size_when_patience_grew_ RUNNEL_GUARDED_BY(lock_) = 0;
};

}  // namespace runnel::detail
