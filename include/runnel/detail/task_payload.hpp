#pragma once

#include "runnel/detail/body_traits.hpp"
#include "runnel/detail/gpu_runtime.hpp"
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
#ifdef RUNNEL_GPU_COMPILER
    // Each copy of the CUDA runtime has its own last error, so only the user's file can ask for it.
    if (task.device().is_gpu()) {
      forget_last_error();
      try {
        body(task);
      } catch (...) {
        forget_last_error();
        throw;
      }
      const GpuError error = take_last_error();
      if (error == gpu_success || error == RUNNEL_RUNTIME(ErrorNotReady)) return;
      throw_runtime_api_error(RUNNEL_RUNTIME(GetErrorName)(error),
                              RUNNEL_RUNTIME(GetErrorString)(error));
    }
#endif
    body(task);
  }

  Body body;
};

}  // namespace runnel::detail
