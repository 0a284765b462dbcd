#pragma once

#include "arguments.hpp"
#include "output/report.hpp"

namespace runnel::command {

/// Throws BadInput if the arguments or the environment name a device that cannot be used.
Device choose_device(const Arguments& arguments);

/// Carries out `partition` or `solve`. Throws BadInput, or whatever failed while running.
Report run_job(const Arguments& arguments);

}  // namespace runnel::command
