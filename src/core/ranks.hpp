// What an MPI launcher tells a process through its environment, before or after MPI_Init. Each
// reader throws `invalid_argument` for a variable that makes no sense.
#pragma once

#include <optional>

namespace runnel::detail {

/// This process's rank, if a launcher started it as one of several.
std::optional<int> world_rank();

/// Its place among the ranks on this machine; 0 without a launcher.
int local_rank();

/// How many ranks this machine has; 1 without a launcher.
int local_rank_count();

}  // namespace runnel::detail
