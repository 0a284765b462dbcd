#include "profile/kokkos/fence.hpp"

#include "core/waiting.hpp"

namespace runnel::detail::kokkos {

void Fence::note_task(Event done) {
  const Guard guard(mutex_);
  std::erase_if(tasks_, [](const Tasks& tasks) { return has_reached(Stage::done, tasks.last); });
  for (Tasks& tasks : tasks_) {
    if (timeline_of(tasks.last) != timeline_of(done)) continue;
    if (number_of(done) > number_of(tasks.last)) tasks.last = done;
    return;
  }
  tasks_.push_back({done, Clock::now() + patience});
}

bool Fence::has_overdue_task() {
  const Guard guard(mutex_);
  const Clock::time_point now = Clock::now();
  return std::any_of(tasks_.begin(), tasks_.end(), [&](const Tasks& tasks) {
    return now > tasks.due && !has_reached(Stage::done, tasks.last) &&
           !root_of(tasks.last).needs_program();
  });
}

void Fence::wait(Event latest) {
  constexpr std::chrono::milliseconds busy_for{4};
  if (await_runnable_work(busy_for, [this] { return has_overdue_task(); })) return;
  const Timeline* timeline = timeline_of(latest);
  if (timeline != nullptr && timeline->source() != nullptr &&
      has_reached(Stage::released, latest)) {
    await_quietly(Stage::done, latest);
  }
}

}  // namespace runnel::detail::kokkos
