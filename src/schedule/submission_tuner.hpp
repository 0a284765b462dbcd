#pragma once

#include "schedule/lane.hpp"

namespace runnel::detail {

/// Chooses for Submission::automatic. It measures the time per released operation over windows of
/// submissions, which includes whatever the program does between them, and now and then tries the
/// other mode for a window.
class SubmissionTuner {
 public:
  [[nodiscard]] Submission mode() const { return mode_.load(std::memory_order_relaxed); }

  /// Called after each submission to `lane`.
  void note(Lane& lane) {
    // Threads may lose a count to one another, which only stretches a window.
    const unsigned count = count_.load(std::memory_order_relaxed) + 1;
    count_.store(count, std::memory_order_relaxed);
    if (count % window == 0) end_window(lane);
  }

 private:
  static constexpr unsigned window = 128;
  enum class Phase { settled, warming_up, on_trial };

  void end_window(Lane& lane);
  void decide(Lane& lane, double cost) RUNNEL_REQUIRES(lock_);
  void switch_mode(Lane& lane);

  std::atomic<Submission> mode_ = Submission::batched;
  std::atomic<unsigned> count_ = 0;

  SpinLock lock_;  // It is only ever tried, so its holder may wait.
  Phase phase_ RUNNEL_GUARDED_BY(lock_) = Phase::settled;
  int windows_left_ RUNNEL_GUARDED_BY(lock_) = 3;
  int windows_between_trials_ RUNNEL_GUARDED_BY(lock_) = 4;
  double settled_cost_ RUNNEL_GUARDED_BY(lock_) = 0;
  Clock::time_point window_start_ RUNNEL_GUARDED_BY(lock_);
  double backlog_at_start_ RUNNEL_GUARDED_BY(lock_) = 0;
};

}  // namespace runnel::detail
