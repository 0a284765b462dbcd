// Brings the targets of a preimage to the ranks whose pointers reach them.
//
// Scattered pointers reach all over the target space, so sending by bounding box would give every
// rank all the targets. Instead that space is cut into a slab for each rank, its broker. A broker
// hears which points of its slab each rank reaches and each target holds, and passes on the
// overlap.
#pragma once

#include <vector>

#include "mpi/partitioning_shares.hpp"

namespace runnel::detail {

/// Collective. Gives the points of every rank's targets that `relation` reaches from `within`.
std::vector<Share> fetch_reached_targets(const mpi::Communicator& ranks,
                                         const RawRelation& relation, const NumberedSets& targets,
                                         const RawSets& within, const PartitionOptions& options);

}  // namespace runnel::detail
