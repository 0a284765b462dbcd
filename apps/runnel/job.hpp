#pragma once

#include "arguments.hpp"
#include "output/report.hpp"
#include "ranks.hpp"

namespace runnel::command {

/// Throws BadInput if the arguments or the environment name a device that cannot be used.
Device choose_device(const Arguments& arguments);

/// Carries out `partition` or `solve`. Throws BadInput, or whatever failed while running, on all
/// ranks. Only rank 0's report has the pieces.
Report run_job(const Arguments& arguments, const Ranks& ranks);

}  // namespace runnel::command
