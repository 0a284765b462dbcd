// Halo plans whose pieces are spread over ranks.
#pragma once

#include "runnel/halo.hpp"
#include "runnel/mpi/communicator.hpp"

namespace runnel::mpi {

/// As HaloPlan's constructors, where each rank gives only its own pieces, any number of them or
/// none, and a relation that need cover only their sources. Pieces are numbered rank after rank.
/// Waits until the plan is built, and throws on all ranks if it fails on any. The plan keeps the
/// communicator, and all ranks must submit its exchanges in the same order. Throws
/// `invalid_argument` if a relation has no row for a source, or the ranks' `bytes_per_point`
/// differ.
///
/// Below MPI_THREAD_MULTIPLE, the main thread's exchange returns once MPI has its messages, unless
/// it is behind a user event, an open access or a host task. Any other exchange returns at once.
RUNNEL_API HaloPlan make_halo_plan(const Communicator& ranks, const Partition<>& owned,
                                   const Relation<>& relation, const HaloOptions& options = {});
/// Sources need mean something only to this rank's relation, so they may be its own row numbers.
RUNNEL_API HaloPlan make_halo_plan(const Communicator& ranks, const Partition<>& owned,
                                   const Relation<>& relation, const Partition<>& sources,
                                   const HaloOptions& options = {});

}  // namespace runnel::mpi
