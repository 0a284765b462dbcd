#include "mpi/gpu_awareness.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <string>

#include "runnel/error.hpp"

namespace runnel::detail {

bool mpi_takes_memory_of(Device device) {
  const char* const text = std::getenv("RUNNEL_GPU_AWARE_MPI");
  const std::string setting = text == nullptr || *text == '\0' ? "auto" : text;
  if (setting == "on" || setting == "off") return setting == "on";
  if (setting != "auto") {
    throw Error(ErrorCode::invalid_argument,
                "RUNNEL_GPU_AWARE_MPI is '" + setting + "', but must be auto, on or off");
  }
  // The query is not standard, and an MPI that lacks it is taken to be unaware.
  const auto query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support"));
  return device.kind() == DeviceKind::cuda && query != nullptr && query() == 1;
}

}  // namespace runnel::detail
