#include "schedule/submission_tuner.hpp"

#include <unistd.h>

#include <cstdio>

#include "core/cores.hpp"
#include "schedule/launcher.hpp"

namespace runnel::detail {
namespace {

double backlog_of(const Lane& lane) {
  const std::uint64_t released = lane.released();
  return static_cast<double>(lane.submitted() - released);
}

bool has_spare_core(Device device) {
  if (permitted_core_count() < 2) return false;
  int running = 0;
  if (std::FILE* file = std::fopen("/proc/loadavg", "re")) {
    if (std::fscanf(file, "%*s %*s %*s %d", &running) != 1) running = 0;  // NOLINT(cert-err34-c)
    std::fclose(file);
  }
  return running - (Launcher::of(device).is_awake() ? 1 : 0) < sysconf(_SC_NPROCESSORS_ONLN);
}

}  // namespace

void SubmissionTuner::switch_mode(Lane& lane) {
  const bool to_worker = mode() == Submission::instant;
  mode_ = to_worker ? Submission::worker : Submission::instant;
  if (!to_worker) lane.let_drain();
}

void SubmissionTuner::decide(Lane& lane, double cost) {
  switch (phase_) {
    case Phase::settled:
      settled_cost_ = cost;
      if (--windows_left_ > 0) return;
      windows_left_ = windows_between_trials_;
      if (has_spare_core(lane.device())) {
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
  const std::unique_lock guard(lock_, std::try_to_lock);
  if (!guard) return;
  // Work that the launch thread has not got to yet is no gain.
  const double released = std::max(window + backlog_at_start_ - backlog_of(lane), 1.0);
  decide(lane, std::chrono::duration<double>(Clock::now() - window_start_).count() / released);
  backlog_at_start_ = backlog_of(lane);
  window_start_ = Clock::now();
}

}  // namespace runnel::detail
