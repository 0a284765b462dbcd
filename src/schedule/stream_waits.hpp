#pragma once

#include <algorithm>
#include <array>

#include "core/timeline.hpp"

namespace runnel::detail {

/// The events that one stream has last been made to wait for, so that it does not wait twice. One
/// thread at a time uses it.
class StreamWaits {
 public:
  /// Whether the stream has waited for this event, or for a later one of its timeline.
  [[nodiscard]] bool covers(Event event) const {
    return std::ranges::any_of(events_, [&](Event waited) {
      return timeline_of(waited) == timeline_of(event) && number_of(waited) >= number_of(event);
    });
  }

  /// Returns the event of another timeline that has been forgotten to make room, if any.
  Event add(Event event) {
    auto* replaced = std::find_if(events_.begin(), events_.end() - 1, [&](Event waited) {
      return timeline_of(waited) == timeline_of(event);
    });
    const Event forgotten = timeline_of(*replaced) == timeline_of(event) ? Event{} : *replaced;
    std::move_backward(events_.begin(), replaced, replaced + 1);
    events_[0] = event;
    return forgotten;
  }

  /// Counts a wait that covers() has saved, and says now and then that its event should be polled.
  /// Nobody else may ever ask about the writer of data that is only read, and until someone does,
  /// each reader carries a dependency on it.
  bool is_time_to_poll() {
    // A poll costs half a launch. The interval is prime, so that a repeating step's events all come
    // up in turn.
    constexpr unsigned saved_waits_between_polls = 61;
    return ++saved_waits_ % saved_waits_between_polls == 0;
  }

 private:
  std::array<Event, 8> events_;  // One for each timeline, newest first.
  unsigned saved_waits_ = 0;
};

}  // namespace runnel::detail
