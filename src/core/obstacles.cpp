#include "core/obstacles.hpp"

#include <algorithm>

#include "core/timeline.hpp"

namespace runnel::detail {

void Obstacles::forget_done(const Timeline& own) {
  const auto is_done = [&](const Stall& known) {
    return known.number <= own.completed() || has_reached(Stage::done, known.awaited);
  };
  count_ = std::remove_if(known_.data(), known_.data() + count_, is_done) - known_.data();
  if (count_ == 0) has_any_ = false;
}

void Obstacles::add(Event operation, Event obstacle) {
  const Guard guard(lock_);
  forget_done(*timeline_of(operation));
  for (std::size_t index = 0; index < count_; ++index) {
    if (same_event(known_[index].awaited, obstacle)) return;
  }
  if (count_ < most) ++count_;
  known_[count_ - 1] = {number_of(operation), obstacle};
  has_any_ = true;
}

std::array<Event, Obstacles::most> Obstacles::before(Event operation) {
  std::array<Event, most> open;
  if (!may_have_any()) return open;
  const Guard guard(lock_);
  forget_done(*timeline_of(operation));
  for (std::size_t index = 0, found = 0; index < count_; ++index) {
    if (known_[index].number <= number_of(operation)) open[found++] = known_[index].awaited;
  }
  return open;
}

}  // namespace runnel::detail
