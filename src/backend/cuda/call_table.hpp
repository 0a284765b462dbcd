// What each function of the driver does to streams, and where its arguments say which.
#pragma once

#include <string_view>

#include "backend/gpu/driver_calls.hpp"

namespace runnel::detail {

struct CallShape {
  DriverCall::Kind kind = DriverCall::Kind::unknown;
  /// Fills in the call from CUPTI's struct of its arguments. May be null.
  void (*read)(const void* arguments, DriverCall& call) = nullptr;
  bool launches_kernel = false;
  bool per_thread = false;  ///< A null stream is the thread's own rather than the legacy one.
};

/// By CUPTI's name for the function. Going by name keeps a newer driver's functions `unknown`.
CallShape shape_of(std::string_view function);

}  // namespace runnel::detail
