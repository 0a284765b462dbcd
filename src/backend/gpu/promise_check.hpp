#pragma once

#include "backend/gpu/driver_calls.hpp"
#include "backend/stream_order.hpp"

namespace runnel::detail {

/// Whether work given to this stream would go into a graph rather than run.
bool is_capturing(NativeStream stream);

/// Follows a task's body, for RUNNEL_CHECK=streams.
class PromiseCheck final : public CallListener {
 public:
  PromiseCheck(NativeStream own, bool fenced_at_start);

  void after(const DriverCall& call) noexcept override;

  /// What is wrong and the remedy, if some work was not ordered within the task's stream.
  std::optional<std::string> find_breach();

 private:
  StreamOrder order_;
};

}  // namespace runnel::detail
