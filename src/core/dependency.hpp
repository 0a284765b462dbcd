#pragma once

#include "core/small_vector.hpp"
#include "core/timeline.hpp"

namespace runnel::detail {

/// An event that an operation must follow.
struct Dependency {
  /// Waits for the event, and shares its failure.
  static Dependency on(Event event) { return {event, number_of(event)}; }
  /// Only waits.
  static Dependency after(Event event) { return {event, 0}; }

  [[nodiscard]] const Failure* failure() const {
    if (failures_from == 0) return nullptr;
    return timeline_of(event)->failures().first_in(failures_from, number_of(event)).failure;
  }
  /// Whether it is known to have no further effect.
  [[nodiscard]] bool is_spent() const {
    return has_reached(Stage::done, event) && failure() == nullptr;
  }
  bool operator==(const Dependency& other) const {
    return same_event(event, other.event) && failures_from == other.failures_from;
  }

  Event event;
  /// A failure of any number from this one up to the event's is shared. Zero shares none.
  std::uint64_t failures_from;
};

using Dependencies = SmallVector<Dependency, 2>;

}  // namespace runnel::detail
