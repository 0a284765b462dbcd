// Tells the process's affinity mask from the narrower one that OpenMP gives the main thread.
#pragma once

#include <sched.h>

namespace runnel::detail {

/// If an OpenMP runtime has bound the main thread to one of its places, returns the mask that the
/// thread had before. Otherwise returns `main_thread`, its mask now.
cpu_set_t mask_before_openmp(cpu_set_t main_thread);

}  // namespace runnel::detail
