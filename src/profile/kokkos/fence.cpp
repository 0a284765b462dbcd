#include "profile/kokkos/fence.hpp"

#include "core/waiting.hpp"
#include "core/watchdog.hpp"

namespace runnel::detail::kokkos {

void Fence::note_task(Event done) {
  const std::lock_guard guard(mutex_);
  std::erase_if(tasks_, [](const Tasks& tasks) { return has_reached(Stage::done, tasks.last); });
  for (Tasks& tasks : tasks_) {
    if (timeline_of(tasks.last) != timeline_of(done)) continue;
    if (number_of(done) > number_of(tasks.last)) tasks.last = done;
    return;
  }
  tasks_.push_back({done, Clock::now() + patience});
}

bool Fence::has_overdue_task() {
  const std::lock_guard guard(mutex_);
  const Clock::time_point now = Clock::now();
  return std::any_of(tasks_.begin(), tasks_.end(), [&](const Tasks& tasks) {
    return now > tasks.due && !has_reached(Stage::done, tasks.last) &&
           root_of(tasks.last) == Root::running;
  });
}

void Fence::wait(Event latest) {
  Watchdog watchdog;
  // One quiet survey could miss work that passed from one timeline to another behind its back.
  std::uint64_t quiet_at = Timeline::never;
  for (Backoff backoff(std::chrono::milliseconds(4));; backoff.pause()) {
    const Activity activity = survey_activity();
    const bool quiet = !activity.on_devices && !activity.on_host;
    if (quiet && activity.progress == quiet_at) return;
    watchdog.check(activity.busy);
    quiet_at = quiet ? activity.progress : Timeline::never;
    if (!quiet && has_overdue_task()) break;
  }
  const Timeline* timeline = timeline_of(latest);
  if (timeline != nullptr && timeline->source() != nullptr &&
      has_reached(Stage::released, latest)) {
    await_quietly(Stage::done, latest);
  }
}

}  // namespace runnel::detail::kokkos
