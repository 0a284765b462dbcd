// Events that end when somebody says so, not when work does. Each has a timeline to itself while it
// is open, and that timeline is reused afterwards.
#pragma once

#include "core/timeline.hpp"

namespace runnel::detail {

/// An event of ManualKind::memory needs its owner.
Event open_manual_event(ManualKind kind, MemoryWaits* owner = nullptr);
void close_manual_event(Event event, const Failure* failure = nullptr);

}  // namespace runnel::detail
