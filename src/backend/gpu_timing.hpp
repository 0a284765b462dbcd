// Finding out when work ran on a GPU, on the host's steady clock.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "backend/backend.hpp"

namespace runnel::detail {

/// Receives the times at which operations ran on a GPU, some while later and on any thread. A tag
/// is the number by which the sink knows an operation.
class TimingSink {
 public:
  /// Once for each kernel, copy or fill of the operation.
  virtual void on_interval(std::uint64_t tag, Clock::time_point start, Clock::time_point end) = 0;
  virtual void on_lost(std::uint64_t records) = 0;

 protected:
  ~TimingSink() = default;
};

/// Times an operation by events on its stream, where the device's own records are not to be had.
/// Any thread may call it. Nothing throws: an operation that cannot be timed counts as lost.
class Stopwatch {
 public:
  virtual ~Stopwatch() = default;
  virtual void start(Stream& stream, std::uint64_t tag, TimingSink& sink) noexcept = 0;
  virtual void stop(Stream& stream, std::uint64_t tag, Event operation) noexcept = 0;
  /// Delivers the times of all operations that have ended.
  virtual void flush() noexcept = 0;
};

// The GPUs' own records of what they ran. One thread at a time starts, flushes and stops them.

/// Why CUPTI, which provides those records, cannot be loaded; empty if it can.
std::string why_no_activity_library();
/// The sink must last for ever. Returns why there will be no records, if there will be none.
std::optional<std::string> start_activity_trace(TimingSink& sink);
/// Delivers the times of all work that has ended.
void flush_activity_trace();
void stop_activity_trace();

/// While this lives, what the thread gives to a GPU belongs to the operation with this tag. With
/// several `nodes` it is one graph, whose kernels have the tags from this one on. With none it is
/// no operation's.
class ActivityTag {
 public:
  ActivityTag(std::uint64_t first, std::uint32_t nodes) : first_(first), nodes_(nodes) {
    innermost = this;
  }
  ActivityTag(const ActivityTag&) = delete;
  ActivityTag& operator=(const ActivityTag&) = delete;
  ~ActivityTag() { innermost = outer_; }

  static ActivityTag none() { return {0, 0}; }
  static const ActivityTag* current() {
    return innermost != nullptr && innermost->nodes_ > 0 ? innermost : nullptr;
  }
  [[nodiscard]] std::uint64_t first() const { return first_; }
  [[nodiscard]] std::uint32_t nodes() const { return nodes_; }

 private:
  static inline thread_local const ActivityTag* innermost = nullptr;

  const std::uint64_t first_;
  const std::uint32_t nodes_;
  const ActivityTag* const outer_ = innermost;
};

}  // namespace runnel::detail
