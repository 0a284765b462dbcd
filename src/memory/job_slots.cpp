#include "memory/job_slots.hpp"

#include "core/manual_event.hpp"

namespace runnel::detail {
namespace {

/// So that a thread which waits for the slot finds out what the job ahead is waiting for.
void explain(Event granted, Event job_ahead) {
  timeline_of(granted)->status().set_stall(Stall::parked, {number_of(granted), job_ahead});
}

}  // namespace

void JobSlots::explain_first_wait() {
  for (const Event job : slots_) {
    if (!waiting_.empty() && timeline_of(job) != nullptr) explain(waiting_.front().granted, job);
  }
}

Event* JobSlots::find_slot(Event job) {
  auto* slot = std::ranges::find_if(slots_, [&](Event known) { return same_event(known, job); });
  return slot == slots_.end() ? nullptr : slot;
}

Event* JobSlots::find_free_slot() {
  constexpr std::size_t plenty = std::size_t{16} << 30;
  const bool is_idle =
      std::ranges::all_of(slots_, [](Event job) { return timeline_of(job) == nullptr; });
  return is_idle || pool_.room() >= plenty ? find_slot({}) : nullptr;
}

Event JobSlots::request(Event job) {
  const Guard guard(lock_);
  if (find_slot(job) != nullptr) return {};
  if (Event* slot = waiting_.empty() ? find_free_slot() : nullptr) {
    *slot = job;
    return {};
  }
  const Event granted = open_manual_event(ManualKind::internal);
  if (!waiting_.empty()) explain(granted, waiting_.back().job);
  waiting_.push_back({job, granted});
  explain_first_wait();
  return granted;
}

void JobSlots::leave(Event job) noexcept {
  EventList granted;
  {
    const Guard guard(lock_);
    if (Event* slot = find_slot(job)) *slot = {};
    while (Event* slot = waiting_.empty() ? nullptr : find_free_slot()) {
      *slot = waiting_.front().job;
      granted.push_back(waiting_.front().granted);
      waiting_.pop_front();
    }
    explain_first_wait();
  }
  for (const Event event : granted) close_manual_event(event);
}

std::size_t JobSlots::divisor_for(Event job) {
  const Guard guard(lock_);
  return same_event(slots_[0], job) ? 2 : 16;
}

EventList JobSlots::others_than(Event job) {
  const Guard guard(lock_);
  EventList others;
  for (const Event other : slots_) {
    if (!same_event(other, job)) keep_earliest(others, other);
  }
  return others;
}

}  // namespace runnel::detail
