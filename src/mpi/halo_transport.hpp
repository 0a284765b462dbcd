#pragma once

#include <memory>

#include "halo/remote.hpp"
#include "runnel/mpi/communicator.hpp"

namespace runnel::detail {

/// Carries one plan's values over MPI. It is collective, so that the ranks' tags agree.
std::shared_ptr<HaloTransport> make_halo_transport(const mpi::Communicator& ranks);

}  // namespace runnel::detail
