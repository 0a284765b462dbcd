// Blocking a thread on an event, and finding out what holds an event up.
#pragma once

#include <functional>

#include "core/this_thread.hpp"
#include "core/timeline.hpp"

namespace runnel::detail {

/// While this lives, the operation that the thread is running is known to be held up, and the
/// thread's pool may put another in its place.
class SleepScope {
 public:
  /// With a default `awaited` and no need for memory, the pause is taken to end by itself.
  explicit SleepScope(Event awaited, bool needs_memory = false);
  SleepScope(const SleepScope&) = delete;
  SleepScope& operator=(const SleepScope&) = delete;
  ~SleepScope();

 private:
  Hindrance::Place place_;
};

/// What stands at the end of the chain of things that an event waits for.
enum class Root {
  running,  ///< Work that will end by itself, or nothing.
  user_event,
  other_thread,  ///< Another thread's open access, or a cycle of waits.
  this_thread,   ///< The calling task, or an access that the calling thread holds.
};
Root root_of(Event event);

/// Returns false at the deadline. Throws `invalid_state` if the root is this thread, but not the
/// event's own failure.
bool await(Stage stage, Event event, Clock::time_point deadline = Clock::time_point::max());

/// As await(), but returns false where that throws.
bool await_quietly(Stage stage, Event event,
                   Clock::time_point deadline = Clock::time_point::max()) noexcept;

/// A look at all timelines.
struct Activity {
  bool on_devices = false;     ///< Some stream has work that will end by itself.
  bool on_host = false;        ///< So has some thread other than this one, or it is about to.
  bool outside = false;        ///< A message is pending, which may or may not need the program.
  std::uint64_t progress = 0;  ///< Grows whenever anything is released or done.
  Event busy;                  ///< One such operation, if there is any.
};
Activity survey_activity();

/// Returns once all that is left waits for something that only the program could do. While there is
/// other work it asks `gives_up`, and returns false if that says so. It sleeps after `busy_for`.
bool await_runnable_work(Clock::duration busy_for, const std::function<bool()>& gives_up = {});

}  // namespace runnel::detail
