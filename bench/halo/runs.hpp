// What runnel-bench-ranks can run. Each checks its result, and prints one line on rank 0.
#pragma once

#include "runnel/mpi.hpp"

namespace bench {

/// The microseconds of an update between two ranks, and of the same by hand.
void time_exchange(const runnel::mpi::Communicator& ranks, runnel::Index ghosts);

/// A plan and its updates for a 7-point stencil, with a cube of this edge on each rank.
void scale_halo(const runnel::mpi::Communicator& ranks, runnel::Index edge);

/// By-field and an image, with random colours and pointers at this many points over all ranks.
void scale_image(const runnel::mpi::Communicator& ranks, runnel::Index points);

}  // namespace bench
