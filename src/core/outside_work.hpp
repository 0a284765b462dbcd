// Operations that another library carries out, and that may move only while a thread asks about
// them, as MPI's messages do. These calls are exported for Runnel::mpi.
#pragma once

#include <exception>
#include <string_view>

#include "runnel/event.hpp"

namespace runnel::detail {

/// Unlike a user event, it is expected to end without the program's help.
RUNNEL_API Event open_outside_event();
/// With a cause, the event fails in the operation's name.
RUNNEL_API void close_outside_event(Event event, std::string_view operation = {},
                                    const std::exception_ptr& cause = nullptr);
/// The event shares the failure of another that is done, if that has one.
RUNNEL_API void close_outside_event_like(Event event, Event other);
bool has_open_outside_event(const Timeline& timeline);

/// What outside work needs of the calling thread.
enum class Attention { none, occasional, constant };

/// Has every wait, and every Event::done(), call `attend`, which must not block.
RUNNEL_API void set_attendant(Attention (*attend)() noexcept);
Attention attend_to_outside_work() noexcept;

}  // namespace runnel::detail
