#include "mpi/gpu_awareness.hpp"

#include <dlfcn.h>
#include <mpi.h>

#include <array>

#include "core/ranks.hpp"
#include "halo/remote.hpp"

namespace runnel::detail {

bool mpi_takes_memory_of(Device device) {
  if (const std::optional<bool> declared = mpi_is_declared_gpu_aware()) return *declared;
  // The queries are not standard, and an MPI that has none is taken to be unaware.
  int (*query)() = nullptr;
  for (const char* name : mpi_support_queries_of(device)) {
    if (query == nullptr && name != nullptr)
      query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, name));
  }
  if (query == nullptr) return false;
  // A program may run with a later library than it was built with, so the headers cannot say.
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version = {};
  int length = 0;
  MPI_Get_library_version(version.data(), &length);
  return cuda_query_is_reliable(version.data()) && query() == 1;
}

}  // namespace runnel::detail
