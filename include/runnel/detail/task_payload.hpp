#pragma once

#include "runnel/detail/body_traits.hpp"
#include "runnel/task.hpp"

namespace runnel::detail {

[[noreturn]] RUNNEL_API void throw_runtime_api_error(const char* name, const char* meaning);

template <class Body, class Compiler>
struct RUNNEL_LOCAL TaskPayload {
  using Parts = Body;
  static constexpr bool has_host_code = !is_device_only<Body>;
  static constexpr bool has_kernel = false;

  explicit TaskPayload(const Parts& parts) : body(parts) {}

  void run(Index /*count*/, void* context) const {
    Task& task = *static_cast<Task*>(context);
#ifdef __CUDACC__
    // Each copy of the CUDA runtime has its own last error, so only the user's file can ask for it.
    if (task.stream() != nullptr) {
      cudaGetLastError();
      try {
        body(task);
      } catch (...) {
        cudaGetLastError();
        throw;
      }
      const cudaError_t error = cudaGetLastError();
      if (error == cudaSuccess || error == cudaErrorNotReady) return;
      throw_runtime_api_error(cudaGetErrorName(error), cudaGetErrorString(error));
    }
#endif
    body(task);
  }

  Body body;
};

}  // namespace runnel::detail
