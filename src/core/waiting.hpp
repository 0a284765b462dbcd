// Blocking a thread on an event, or on all work that can run.
#pragma once

#include <functional>

#include "core/root_cause.hpp"
#include "core/this_thread.hpp"

namespace runnel::detail {

/// While this lives, the operation that the thread is running is known to be held up, and the
/// thread's pool may put another in its place.
class SleepScope {
 public:
  /// With a default `awaited`, the pause is taken to end by itself.
  explicit SleepScope(Event awaited);
  SleepScope(const SleepScope&) = delete;
  SleepScope& operator=(const SleepScope&) = delete;
  ~SleepScope();
};

/// Returns false at the deadline. Throws `invalid_state` if the root is this thread, but not the
/// event's own failure.
bool await(Stage stage, Event event, Clock::time_point deadline = Clock::time_point::max());

/// As await(), but returns false where that throws, and cannot be interrupted.
bool await_quietly(Stage stage, Event event,
                   Clock::time_point deadline = Clock::time_point::max()) noexcept;

/// A look at all timelines.
struct Activity {
  std::uint64_t progress = 0;  ///< Grows whenever anything is released or done.
  /// An operation that a stream or another thread is running or about to run, if there is any.
  Event busy;
};
Activity survey_activity();

/// Returns once all that is left waits for something that only the program could do. While there is
/// other work it asks `gives_up`, and returns false if that says so. It sleeps after `busy_for`.
bool await_runnable_work(Clock::duration busy_for, const std::function<bool()>& gives_up = {});

}  // namespace runnel::detail
