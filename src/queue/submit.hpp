#pragma once

#include "queue/body_work.hpp"

namespace runnel::detail {

/// Throws if this thread may not submit now.
void check_may_submit(Operation operation);

[[noreturn]] void refuse_code(Operation operation, Device location);
/// Throws unless a body with such code can run there.
inline void check_code(Operation operation, Device location, bool for_host, bool for_gpu) {
  if (!(location.kind() == DeviceKind::cuda ? for_gpu : for_host)) refuse_code(operation, location);
}

/// Captures a body and submits it, with the plugins' hooks around.
Event submit_body(const Queue& queue, const Request& request, const LaunchOptions& options);

}  // namespace runnel::detail
