#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runnel/config.hpp"
#include "runnel/detail/clock.hpp"
#include "runnel/device.hpp"
#include "runnel/operation.hpp"

namespace runnel {

namespace detail {
struct ProfilerState;
}

struct Interval {
  std::chrono::steady_clock::time_point start, end;
};

/// One operation. The copies and fills that keep arrays up to date are operations too.
struct ProfileRecord {
  std::string name;
  Operation operation;
  Device device;                                    ///< Where it ran.
  std::chrono::steady_clock::time_point submitted;  ///< On entry to the call.
  /// From its first kernel or copy to its last; absent if there was none.
  std::optional<Interval> on_device;
  bool tight;  ///< False where only events around the body were to be had.
  /// While a CPU thread ran it or handed it to the driver; absent if it was skipped.
  std::optional<Interval> on_host;
  std::uint64_t bytes;  ///< Moved or cleared by a transfer, or by a copy of plain memory.
};

/// Records what any thread submits, to any device, from its construction until finish(). Several
/// may record at once.
class RUNNEL_API Profiler {
 public:
  Profiler();
  /// Also writes a trace that Perfetto opens, when finished or destroyed. Each of several ranks
  /// puts its number before the extension. Throws `invalid_argument` if it cannot be written.
  explicit Profiler(std::string_view trace_file);
  Profiler(Profiler&&) noexcept;
  Profiler& operator=(Profiler&&) noexcept;
  /// Waits for no work, so a trace lacks what has not ended.
  ~Profiler();

  /// Waits for the recorded work, and gives it in the order submitted. Failed work is not thrown
  /// here. Throws `invalid_state` the second time, and inside a recorded task.
  std::vector<ProfileRecord> finish();
  /// After finish(): how many records were left out to bound memory, or lost their device times.
  [[nodiscard]] std::uint64_t dropped() const;

 private:
  std::unique_ptr<detail::ProfilerState> state_;
};

/// Why CUPTI cannot be loaded, or nothing if it can. This loads it, but creates no context. Another
/// tool may still turn out to have taken it.
RUNNEL_API std::string why_no_cupti();

}  // namespace runnel
