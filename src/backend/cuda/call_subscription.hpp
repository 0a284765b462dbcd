#pragma once

#include <bitset>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "backend/call_gate.hpp"
#include "backend/cuda/call_log.hpp"
#include "backend/cuda/call_table.hpp"
#include "backend/cuda/cupti.hpp"

namespace runnel::detail {

/// Has CUPTI report the driver calls that some Interest needs, and shows each to its thread's
/// CallListener. A call that may enqueue work also passes through the gate and into the log. CUPTI
/// has room for one subscriber in a process.
class CallSubscription {
 public:
  using Interests = std::bitset<3>;

  CallSubscription(const Cupti& api, CallGate& gate, CallLog& log)
      : api_(api), gate_(gate), log_(log) {}

  /// Adds or removes an interest. Returns why it cannot, if it cannot. With no interest left, CUPTI
  /// is free for other tools.
  std::optional<std::string> change(Interest interest, bool wanted);
  /// Prints a warning, once for each function.
  void warn_of_unknown(const char* function);

 private:
  static void CUPTIAPI on_call(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                               const void* erased);
  void list_functions() RUNNEL_REQUIRES(mutex_);
  CUptiResult enable_callbacks(Interests former) RUNNEL_REQUIRES(mutex_);

  const Cupti& api_;
  CallGate& gate_;
  CallLog& log_;
  /// By callback id. It is filled before the first callback, so callbacks read it without a lock.
  std::vector<CallShape> shapes_;

  Mutex mutex_;  // It is held across calls to CUPTI, so no callback may take it.
  Interests interests_ RUNNEL_GUARDED_BY(mutex_);
  CUpti_SubscriberHandle subscriber_ RUNNEL_GUARDED_BY(mutex_) = nullptr;

  Mutex warnings_mutex_;
  std::set<std::string> warned_of_ RUNNEL_GUARDED_BY(warnings_mutex_);
};

}  // namespace runnel::detail
