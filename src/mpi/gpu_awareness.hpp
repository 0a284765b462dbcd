#pragma once

#include "runnel/device.hpp"

namespace runnel::detail {

/// Whether MPI is to be given pointers to this device's memory: as RUNNEL_GPU_AWARE_MPI says, or
/// else as MPI does. Throws `invalid_argument` if the setting makes no sense.
bool mpi_takes_memory_of(Device device);

}  // namespace runnel::detail
