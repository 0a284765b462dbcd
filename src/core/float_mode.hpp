// Rounding, trapping and the flushing of subnormal numbers, which are each thread's own.
#pragma once

#include <cfenv>

namespace runnel::detail {

class FloatMode {
 public:
  /// The calling thread's.
  FloatMode() { fegetmode(&mode_); }
  void apply() const { fesetmode(&mode_); }

 private:
  femode_t mode_{};
};

/// Undoes what a body does to the mode, so that it does not reach the thread's next work.
class FloatModeScope {
 public:
  FloatModeScope() = default;
  FloatModeScope(const FloatModeScope&) = delete;
  FloatModeScope& operator=(const FloatModeScope&) = delete;
  ~FloatModeScope() { before_.apply(); }

 private:
  const FloatMode before_;
};

}  // namespace runnel::detail
