#pragma once

#include <algorithm>
#include <optional>

#include "core/timeline.hpp"

namespace runnel::detail {

/// How failures travel along an in-order queue: each operation inherits that of the one before it,
/// until Queue::wait has reported the failure. The lock of its lane guards it.
class InOrderFailures {
 public:
  explicit InOrderFailures(Timeline& timeline) : timeline_(timeline) {}

  /// For a new user of the timeline. Unless that is `in_order`, nothing is inherited.
  void reset(bool in_order) {
    reported_through_ = timeline_.submitted();
    inherited_after_ = in_order ? reported_through_ : Timeline::never;
  }

  [[nodiscard]] bool inherits(std::uint64_t number) const { return number - 1 > inherited_after_; }

  /// An event for all work submitted so far. Empty if waiting on it could rethrow a failure that
  /// has been reported already.
  [[nodiscard]] std::optional<Event> end_of_work() const {
    const std::uint64_t last = timeline_.submitted();
    if (last > inherited_after_) return timeline_.at(last);
    return timeline_.has_reached(Stage::done, last) ? std::optional(Event{}) : std::nullopt;
  }

  /// The first failure up to `number` that has not been reported, after which later work runs
  /// again.
  const Failure* report(std::uint64_t number) {
    FailedRange range = timeline_.failures().first_in(reported_through_ + 1, number);
    // Other threads' work may have inherited the last failure while that was being reported.
    if (range.failure != nullptr && range.failure == last_reported_ &&
        range.first <= inherited_after_) {
      range = timeline_.failures().first_in(std::min(range.last, inherited_after_) + 1, number);
    }
    reported_through_ = std::max(reported_through_, number);
    if (range.failure == nullptr) return nullptr;
    inherited_after_ = timeline_.submitted();
    return last_reported_ = range.failure;
  }

 private:
  std::uint64_t inherited_after_ =
      0;  // No failure is inherited from this number or an earlier one.
  std::uint64_t reported_through_ = 0;
  const Failure* last_reported_ = nullptr;
  Timeline& timeline_;
};

}  // namespace runnel::detail
