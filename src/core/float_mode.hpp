// Rounding, trapping and the flushing of subnormal numbers, which are each thread's own.
#pragma once

#include <cfenv>
#include <cstring>

namespace runnel::detail {

class FloatMode {
 public:
  /// The calling thread's.
  FloatMode() { fegetmode(&mode_); }
  void apply() const { fesetmode(&mode_); }
  /// The same, but reading the mode costs less than setting it.
  void restore() const {
    const FloatMode current;
    // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the type is opaque, and both began as
    // zeros.
    if (std::memcmp(&current.mode_, &mode_, sizeof mode_) != 0) apply();
  }

 private:
  femode_t mode_{};
};

/// Undoes what a body does to the mode, so that it does not reach the thread's next work.
class FloatModeScope {
 public:
  FloatModeScope() = default;
  FloatModeScope(const FloatModeScope&) = delete;
  FloatModeScope& operator=(const FloatModeScope&) = delete;
  ~FloatModeScope() { before_.restore(); }

 private:
  const FloatMode before_;
};

}  // namespace runnel::detail
