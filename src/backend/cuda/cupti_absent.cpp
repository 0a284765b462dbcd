// In place of the files that need CUPTI's headers, where the toolkit has none.
#include "backend/cuda/driver_calls.hpp"

namespace runnel::detail {

std::optional<std::string> report_driver_calls(Interest /*interest*/) {
  return "Runnel was built without CUPTI's headers";
}

void warn_of_unknown_call(const char* /*function*/) {}

}  // namespace runnel::detail
