// What a global fence means where work may wait for the program.
#pragma once

#include <mutex>
#include <vector>

#include "core/locks.hpp"
#include "core/timeline.hpp"

namespace runnel::detail::kokkos {

class Fence {
 public:
  /// A task may be blocked on the thread that fences, so it is waited for only so long.
  static constexpr std::chrono::seconds patience{1};

  /// Says that a task has just been submitted.
  void note_task(Event done);
  /// Waits for all work that can end by itself. While a task is overdue it waits for `latest`
  /// alone, and only if that is on a GPU's stream. It throws no failure.
  void wait(Event latest = {});

 private:
  struct Tasks {
    Event last;
    Clock::time_point due;
  };

  bool has_overdue_task();

  Mutex mutex_;
  // The unfinished ones, with one entry for each timeline.
  std::vector<Tasks> tasks_ RUNNEL_GUARDED_BY(mutex_);
};

}  // namespace runnel::detail::kokkos
