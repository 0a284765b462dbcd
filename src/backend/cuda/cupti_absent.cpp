// In place of the files that need CUPTI's headers, for HIP or where the toolkit has none.
#include "backend/gpu/driver_calls.hpp"

namespace runnel::detail {

std::optional<std::string> report_driver_calls(Interest /*interest*/) {
  return vendor::why_no_cupti;
}

void warn_of_unknown_call(const char* /*function*/) {}

}  // namespace runnel::detail
