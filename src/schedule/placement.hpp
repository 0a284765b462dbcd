// Sending placed work on its way.
#pragma once

#include <memory>

#include "schedule/lane_set.hpp"

namespace runnel::detail {

/// Gives the lane a driver if it has none. Called with no lock held. Within a Replay's step, and
/// with `replayable`, the work may be held back instead.
void dispatch(const Placement& placement, Submission submission = Submission::instant,
              bool replayable = false) noexcept;

/// Places and dispatches work that belongs to no queue.
Event run_housekeeping(Device device, std::unique_ptr<Work> work);

}  // namespace runnel::detail
