// What runnel-bench-ranks can run. Each checks its result, and prints one line on rank 0.
#pragma once

#include "harness/case.hpp"
#include "runnel/mpi.hpp"

namespace bench {

/// A round that all ranks begin at once. It gives the time of one call, in units of 1 / `scale`
/// seconds.
template <class Work>
Round together(Work work, int calls, double scale) {
  return [=] {
    MPI_Barrier(MPI_COMM_WORLD);
    const double time = seconds([&] {
      for (int call = 0; call < calls; ++call) work();
    });
    return time * scale / calls;
  };
}

/// The most memory that any rank has had so far.
double peak_megabytes();

enum class MigrationRun { bulk, few, bulk_memory };

/// The milliseconds, or the megabytes, of planning and moving so many elements on each of two
/// ranks, and of the same by hand. Half of them leave, or one in a hundred.
void time_migration(const runnel::mpi::Communicator& ranks, runnel::Index count, MigrationRun run);

/// The microseconds of an update of a cube of this edge on each of two ranks, and of the same by
/// hand.
void time_grid(const runnel::mpi::Communicator& ranks, runnel::Index edge);

/// The microseconds of an update between two ranks, and of the same by hand.
void time_exchange(const runnel::mpi::Communicator& ranks, runnel::Index ghosts);

/// A plan and its updates for a 7-point stencil, with a cube of this edge on each rank.
void scale_halo(const runnel::mpi::Communicator& ranks, runnel::Index edge);

/// By-field and an image, with random colours and pointers at this many points over all ranks.
void scale_image(const runnel::mpi::Communicator& ranks, runnel::Index points);

}  // namespace bench
