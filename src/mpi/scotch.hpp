#pragma once

#include <vector>

#include "color/host_graph.hpp"
#include "runnel/mpi/communicator.hpp"

namespace runnel::detail {

bool has_scotch();
/// Throws `unsupported` unless has_scotch().
void require_scotch();
/// The colours of this rank's rows. It is a step of a blocking call.
std::vector<int> cut_with_scotch(const mpi::Communicator& ranks, const HostGraph& graph,
                                 Index pieces);

}  // namespace runnel::detail
