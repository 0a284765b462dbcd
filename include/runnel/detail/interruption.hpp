// Lets an interpreter that Runnel is a guest in end a wait, and finish work before it shuts down.
#pragma once

#include "runnel/config.hpp"

namespace runnel::detail {

/// While a thread sleeps in a wait that may throw, it calls its check at least twice a second. That
/// may throw an Error, which ends the wait. This gives the check that the thread had, or null.
using Interruption = void (*)();
RUNNEL_API Interruption exchange_interruption(Interruption check);

/// Waits as exit() does, for all the work that can still run.
RUNNEL_API void finish_runnable_work();

}  // namespace runnel::detail
