#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>

#include "core/sync.hpp"

namespace runnel::detail {

/// Converts the timestamps of another clock to Runnel's. That clock may count in any unit, and may
/// be set, so a time is interpolated between the nearest moments at which both clocks were read.
class ClockMap {
 public:
  /// Reads both clocks now. `read_other` returns zero if it fails.
  void sample(const std::function<std::uint64_t()>& read_other);
  void clear();
  /// It needs a sample from before the timestamp and one from after it to be precise.
  [[nodiscard]] Clock::time_point convert(std::uint64_t timestamp);

 private:
  struct Sample {
    std::uint64_t other;
    Clock::time_point own;
  };

  Mutex mutex_;
  std::deque<Sample> samples_ RUNNEL_GUARDED_BY(mutex_);  // Ascending on both clocks.
};

}  // namespace runnel::detail
