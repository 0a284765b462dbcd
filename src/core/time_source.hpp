#pragma once

#include "core/waiting.hpp"

namespace runnel::detail {

/// The time, as a scheduler sees it. This one is the real clock, and tests derive a manual one.
class TimeSource {
 public:
  virtual ~TimeSource() = default;

  [[nodiscard]] virtual Clock::time_point now() const { return Clock::now(); }
  /// Blocks for at most so long. Returns whether the event has reached the stage.
  virtual bool wait_for(Stage stage, Event event, Clock::duration at_most) {
    return await_quietly(stage, event, now() + at_most);
  }
};

}  // namespace runnel::detail
