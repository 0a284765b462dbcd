#pragma once

#include "queue/body_work.hpp"

namespace runnel::detail {

/// Throws if this thread may not submit now.
void check_may_submit(Operation operation);

[[noreturn]] void refuse_code(Operation operation, Device location);
/// Throws unless a body with such code can run on that device, which has that backend.
inline void check_code(Operation operation, Device location, const Backend& backend, bool for_host,
                       bool for_gpu) {
  if (!(backend.runs_on_cpu() ? for_host : for_gpu)) refuse_code(operation, location);
}

}  // namespace runnel::detail
