#pragma once

#include "queue/body_work.hpp"

namespace runnel::detail {

/// Throws if this thread may not submit now.
void check_may_submit(Operation operation);

/// Captures a body and submits it, with the plugins' hooks around.
Event submit_body(const Queue& queue, const Request& request, const LaunchOptions& options);

}  // namespace runnel::detail
