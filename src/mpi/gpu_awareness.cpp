#include "mpi/gpu_awareness.hpp"

#include <dlfcn.h>

#include "core/known_settings.hpp"

namespace runnel::detail {

bool mpi_takes_memory_of(Device device) {
  enum Choice { automatic, on, off };
  const int choice = setting::gpu_aware_mpi().value_or(automatic);
  if (choice != automatic) return choice == on;
  // The query is not standard, and an MPI that lacks it is taken to be unaware.
  const auto query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support"));
  return device.kind() == DeviceKind::cuda && query != nullptr && query() == 1;
}

}  // namespace runnel::detail
