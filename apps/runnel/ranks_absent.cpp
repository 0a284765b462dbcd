// Takes the place of ranks.cpp in a build without MPI.
#include <cstdlib>
#include <string_view>

#include "bad_input.hpp"
#include "ranks.hpp"

namespace runnel::command {

std::unique_ptr<Ranks> join_ranks() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (const char* size = std::getenv(name); size != nullptr && std::string_view(size) != "1") {
      throw BadInput("this build has no MPI, so it cannot run on {} ranks; install MPI and rebuild",
                     size);
    }
  }
  return std::make_unique<Ranks>();
}

}  // namespace runnel::command
