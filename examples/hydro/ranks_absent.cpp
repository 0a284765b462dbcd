// Takes the place of ranks.cpp in a build without MPI.
#include <cstdlib>
#include <stdexcept>
#include <string_view>

#include "ranks.hpp"

namespace hydro {

std::unique_ptr<Ranks> join_ranks() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (const char* size = std::getenv(name); size != nullptr && std::string_view(size) != "1") {
      throw std::runtime_error("this build has no MPI; install it and rebuild, or run one rank");
    }
  }
  return std::make_unique<Ranks>();
}

}  // namespace hydro
