// In place of activity_trace.cpp, in a build without CUDA or without CUPTI's headers.
#include "backend/gpu_timing.hpp"

namespace runnel::detail {

std::string why_no_activity_library() { return vendor::why_no_cupti; }

std::optional<std::string> start_activity_trace(TimingSink& /*sink*/) {
  return why_no_activity_library();
}

void flush_activity_trace() {}
void stop_activity_trace() {}

}  // namespace runnel::detail
