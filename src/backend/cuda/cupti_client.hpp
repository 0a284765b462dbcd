#pragma once

#include "backend/cuda/activity_trace.hpp"
#include "backend/cuda/call_subscription.hpp"

namespace runnel::detail {

/// CUPTI, and all that Runnel does with it. A process has one, since CUPTI serves one client.
struct CuptiClient {
  /// The first call loads CUPTI.
  static CuptiClient& instance() { return immortal<CuptiClient>(); }

  const Cupti api;
  CallGate gate;
  CallLog log;
  CallSubscription subscription{api, gate, log};
  ActivityTrace trace{api, gate, log, subscription};
};

}  // namespace runnel::detail
