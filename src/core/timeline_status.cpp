#include "core/timeline_status.hpp"

#include <memory>

#include "core/timeline.hpp"

namespace runnel::detail {

void TimelineStatus::set_stall(Stall::Place place, const Stall& stall) {
  const Guard guard(lock_);
  stalls_[place] = stall;
}

std::optional<Stall> TimelineStatus::stall(std::uint64_t number, std::uint64_t completed) const {
  const Guard guard(lock_);
  for (const Stall& known : stalls_) {
    if (known.number > number || known.number <= completed) continue;
    if (!has_reached(Stage::done, known.awaited)) return known;
  }
  return std::nullopt;
}

std::string TimelineStatus::running_label() {
  const Labelled* work = running_.exchange(nullptr);
  if (work == nullptr) return "work";
  const auto put_back = [this](const Labelled* taken) { running_ = taken; };
  return std::unique_ptr<const Labelled, decltype(put_back)>(work, put_back)->label();
}

}  // namespace runnel::detail
