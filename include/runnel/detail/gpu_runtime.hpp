// The few calls that a file with kernels makes to its own CUDA or HIP runtime. Empty unless a GPU's
// compiler compiles it.
#pragma once

#include "runnel/config.hpp"

#ifdef RUNNEL_GPU_COMPILER

/// The runtime's name that ends so, such as cudaSuccess or hipSuccess.
#ifdef RUNNEL_HIP
#define RUNNEL_RUNTIME(name) hip##name
#else
#define RUNNEL_RUNTIME(name) cuda##name
#endif

#pragma GCC visibility push(hidden)  // Each shared library may have a CUDA runtime of its own.

namespace runnel::detail {

using GpuError = RUNNEL_RUNTIME(Error_t);
constexpr GpuError gpu_success = RUNNEL_RUNTIME(Success);

inline GpuError peek_last_error() { return RUNNEL_RUNTIME(PeekAtLastError)(); }
inline GpuError take_last_error() { return RUNNEL_RUNTIME(GetLastError)(); }
inline void forget_last_error() { static_cast<void>(take_last_error()); }

/// Turns the host's address of a kernel into what the backend launches.
inline GpuError find_gpu_function(const void* kernel, void** function) {
#ifdef RUNNEL_HIP
  *function = const_cast<void*>(kernel);
  return gpu_success;
#else
  cudaFunction_t found = nullptr;
  const GpuError error = cudaGetFuncBySymbol(&found, kernel);
  if (error != gpu_success) forget_last_error();  // It is not the caller's to find later.
  *function = found;
  return error;
#endif
}

}  // namespace runnel::detail

#pragma GCC visibility pop

#endif
