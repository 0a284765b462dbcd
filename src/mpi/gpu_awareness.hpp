#pragma once

#include <charconv>
#include <string_view>

#include "runnel/device.hpp"

namespace runnel::detail {

/// Whether MPI is to be given pointers to this device's memory: as RUNNEL_GPU_AWARE_MPI says, or
/// else as MPI does. Throws `invalid_argument` if the setting makes no sense.
bool mpi_takes_memory_of(Device device);

/// Whether MPIX_Query_cuda_support() tells how an MPI is running, given its
/// MPI_Get_library_version(). Before version 5, Open MPI's tells only how it was built.
inline bool cuda_query_is_reliable(std::string_view library_version) {
  constexpr std::string_view open_mpi = "Open MPI v";
  const std::size_t at = library_version.find(open_mpi);
  if (at == std::string_view::npos) return true;
  const std::string_view number = library_version.substr(at + open_mpi.size());
  int major = 0;
  std::from_chars(number.data(), number.data() + number.size(), major);
  return major >= 5;
}

}  // namespace runnel::detail
