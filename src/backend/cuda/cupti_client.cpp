// The functions of driver_calls.hpp and gpu_timing.hpp, in a build that has CUPTI's headers.
#include "backend/cuda/cupti_client.hpp"

namespace runnel::detail {

std::optional<std::string> report_driver_calls(Interest interest) {
  return CuptiClient::instance().subscription.change(interest, true);
}

void warn_of_unknown_call(const char* function) {
  CuptiClient::instance().subscription.warn_of_unknown(function);
}

std::string why_no_activity_library() { return CuptiClient::instance().api.why_none; }

std::optional<std::string> start_activity_trace(TimingSink& sink) {
  return CuptiClient::instance().trace.start(sink);
}

void flush_activity_trace() { CuptiClient::instance().trace.flush(); }
void stop_activity_trace() { CuptiClient::instance().trace.stop(); }

}  // namespace runnel::detail
