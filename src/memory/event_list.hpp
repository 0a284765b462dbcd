// Short lists of events, with one for each timeline.
#pragma once

#include <algorithm>

#include "core/small_vector.hpp"
#include "core/timeline.hpp"

namespace runnel::detail {

using EventList = SmallVector<Event, 2>;

inline void forget_done(EventList& events) {
  events.erase_if([](Event event) { return has_reached(Stage::done, event); });
}

/// Null if the list has nothing on the event's timeline.
inline Event* find_on_timeline(EventList& events, Event event) {
  for (Event& known : events) {
    if (timeline_of(known) == timeline_of(event)) return &known;
  }
  return nullptr;
}

/// Adds an unfinished event, unless the list has an earlier one of its timeline.
inline void keep_earliest(EventList& events, Event event) {
  if (has_reached(Stage::done, event)) return;
  Event* known = find_on_timeline(events, event);
  if (known == nullptr) return events.push_back(event);
  if (number_of(event) < number_of(*known)) *known = event;
}

/// Adds an unfinished event, unless the list has a later one of its timeline.
inline void keep_latest(EventList& events, Event event) {
  if (has_reached(Stage::done, event)) return;
  Event* known = find_on_timeline(events, event);
  if (known == nullptr) return events.push_back(event);
  if (number_of(event) > number_of(*known)) *known = event;
}

/// Whether one of the events is `user` or follows it on its timeline, and so cannot end before it.
inline bool any_is_at_or_after(const EventList& events, Event user) {
  return std::any_of(events.begin(), events.end(), [&](Event event) {
    return timeline_of(event) == timeline_of(user) && number_of(event) >= number_of(user);
  });
}

}  // namespace runnel::detail
