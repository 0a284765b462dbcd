// Takes the place of scotch.cpp where PT-Scotch was not found.
#include "mpi/scotch.hpp"
#include "runnel/error.hpp"

namespace runnel::detail {

bool has_scotch() { return false; }

void require_scotch() {
  throw Error(ErrorCode::unsupported,
              "color_by_graph: Runnel was built without PT-Scotch; install version 7 for this MPI "
              "(libptscotch-dev) and build again, or use color_by_coordinates");
}

std::vector<int> cut_with_scotch(const mpi::Communicator& /*ranks*/, const HostGraph& /*graph*/,
                                 Index /*pieces*/) {
  require_scotch();
  return {};
}

}  // namespace runnel::detail
