// In place of activity_trace.cpp, in a build without CUDA or without CUPTI's headers.
#include "backend/gpu_timing.hpp"

namespace runnel::detail {

std::optional<std::string> start_activity_trace(TimingSink& /*sink*/) {
  return "Runnel was built without CUPTI's headers";
}

void flush_activity_trace() {}
void stop_activity_trace() {}

}  // namespace runnel::detail
