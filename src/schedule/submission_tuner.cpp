#include "schedule/submission_tuner.hpp"

#include "schedule/scheduler.hpp"

namespace runnel::detail {
namespace {

double backlog_of(const Lane& lane) {
  const std::uint64_t released = lane.released();
  return static_cast<double>(lane.submitted() - released);
}

}  // namespace

void SubmissionTuner::switch_mode(Lane& lane) {
  const bool to_worker = mode() == Submission::batched;
  mode_ = to_worker ? Submission::worker : Submission::batched;
  if (!to_worker) lane.let_helper_finish();
}

void SubmissionTuner::decide(Lane& lane, double cost) {
  switch (phase_) {
    case Phase::settled:
      settled_cost_ = cost;
      if (--windows_left_ > 0) return;
      windows_left_ = windows_between_trials_;
      if (lane.scheduler().executor().has_spare_core()) {
        phase_ = Phase::warming_up;
        switch_mode(lane);
      } else if (mode() == Submission::worker) {
        switch_mode(lane);
      }
      return;
    case Phase::warming_up:
      phase_ = Phase::on_trial;
      return;
    case Phase::on_trial:
      // The worker takes a core, so it has to be clearly better to win and only better to stay.
      const bool better = cost < settled_cost_ * (mode() == Submission::worker ? 0.9 : 1.0);
      windows_between_trials_ = better ? 4 : std::min(2 * windows_between_trials_, 256);
      windows_left_ = windows_between_trials_;
      phase_ = Phase::settled;
      if (!better) switch_mode(lane);
      return;
  }
}

void SubmissionTuner::end_window(Lane& lane) {
  if (!lock_.try_lock()) return;
  const TimeSource& time = lane.scheduler().time();
  // Work that the launch thread has not got to yet is no gain.
  const double released = std::max(window + backlog_at_start_ - backlog_of(lane), 1.0);
  decide(lane, std::chrono::duration<double>(time.now() - window_start_).count() / released);
  backlog_at_start_ = backlog_of(lane);
  window_start_ = time.now();
  lock_.unlock();
}

}  // namespace runnel::detail
