// Operations that another library carries out, and that may move only while a thread asks about
// them, as MPI's messages do. These calls are exported for Runnel::mpi.
#pragma once

#include <atomic>
#include <exception>
#include <optional>
#include <string_view>

#include "runnel/error.hpp"
#include "runnel/event.hpp"

namespace runnel::detail {

/// Unlike a user event, it is expected to end without the program's help.
RUNNEL_API Event open_outside_event();
/// With a cause, the event fails in the operation's name.
RUNNEL_API void close_outside_event(Event event, std::string_view operation = {},
                                    const std::exception_ptr& cause = nullptr);
/// The event shares the failure of another that is done, if that has one.
RUNNEL_API void close_outside_event_like(Event event, Event other);

/// The failure of an event that is done, if it has one. Unlike a wait, this does not count as the
/// program having heard of it.
RUNNEL_API std::optional<Error> peek_at_failure(Event event);

/// Whether a progress hook is set. Until then, nothing asks about obstacles; see obstacles.hpp.
extern std::atomic<bool> outside_work_is_in_use;
/// Notes that `event` follows `input`, and so follows its obstacles. blocker_of() then finds those
/// even while `event` is held up by something earlier.
RUNNEL_API void inherit_obstacles(Event event, Event input) noexcept;

/// What stands at the end of the chain of things that an event waits for.
struct Blocker {
  enum class Kind {
    none,          ///< Work that will end by itself, or nothing.
    outside_work,  ///< The outside event below.
    user_event,
    this_thread,   ///< The calling task, or an access that the calling thread holds.
    other_thread,  ///< A host task, another thread's open access, or a cycle of waits.
  };

  Kind kind = Kind::none;
  Event event = {};
};
RUNNEL_API Blocker blocker_of(Event event);

/// How often outside work needs the calling thread to advance it.
enum class PollRate { none, occasional, constant };

/// Has every wait, and every Event::done(), call `advance`, which must not block.
RUNNEL_API void set_progress_hook(PollRate (*advance)() noexcept);
PollRate advance_outside_work() noexcept;

/// Has finish_outside_work() call `finish`, which ends all outside work and admits no more.
RUNNEL_API void set_outside_finisher(void (*finish)() noexcept);
void finish_outside_work() noexcept;

}  // namespace runnel::detail
