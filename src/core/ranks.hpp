// What an MPI launcher tells a process through its environment, before or after MPI_Init. Each
// reader throws `invalid_argument` for a variable that makes no sense.
#pragma once

#include <optional>

#include "runnel/config.hpp"

namespace runnel::detail {

/// This process's rank, if a launcher started it as one of several.
std::optional<int> world_rank();

/// Its place among the ranks on this machine; 0 without a launcher.
int local_rank();

/// How many ranks this machine has; 1 without a launcher.
int local_rank_count();

/// What RUNNEL_GPU_AWARE_MPI says, or nothing for `auto`. It is exported for Runnel::mpi, which
/// must not include known_settings.hpp: without optimisation, that header's constants refer to
/// functions that this library keeps to itself.
RUNNEL_API std::optional<bool> mpi_is_declared_gpu_aware();

}  // namespace runnel::detail
