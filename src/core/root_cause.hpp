// Following the chain of things that an event waits for to its end.
#pragma once

#include "core/timeline.hpp"

namespace runnel::detail {

/// What stands at the end of that chain.
struct Root {
  enum class Kind {
    running,  ///< Work that will end by itself, or nothing.
    task,     ///< The body of a task or a host task, which may be blocked on the program.
    message,
    memory,
    user_event,
    other_thread,  ///< Another thread's open access, or a cycle of waits.
    this_thread,   ///< The calling task, or an access that the calling thread holds.
  };

  /// Whether only the program can end it.
  [[nodiscard]] bool needs_program() const { return kind >= Kind::user_event; }

  Kind kind = Kind::running;
  Event event = {};                ///< The last link.
  bool through_host_task = false;  ///< Some link is the body of a host task.
};

Root root_of(Event event);

/// If the root is a wait for memory, tells its owner that this thread is blocked.
void note_blocked_behind(const Root& root, Blocked blocked);

}  // namespace runnel::detail
