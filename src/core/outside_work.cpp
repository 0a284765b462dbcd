#include "core/outside_work.hpp"

#include <atomic>

#include "core/timeline.hpp"

namespace runnel::detail {
namespace {

std::atomic<Attention (*)() noexcept> attendant = nullptr;

}  // namespace

Event open_outside_event() {
  const Event event = open_manual_event();
  timeline_of(event)->set_holder(&attendant);  // Any address that is no thread's.
  return event;
}

void close_outside_event(Event event, std::string_view operation, const std::exception_ptr& cause) {
  close_manual_event(event, cause ? &Failure::make(operation, cause) : nullptr);
}

void close_outside_event_like(Event event, Event other) {
  close_manual_event(event, failure_of(other));
}

bool has_open_outside_event(const Timeline& timeline) { return timeline.holder() == &attendant; }

void set_attendant(Attention (*attend)() noexcept) { attendant = attend; }

Attention attend_to_outside_work() noexcept {
  const auto attend = attendant.load(std::memory_order_acquire);
  return attend == nullptr ? Attention::none : attend();
}

}  // namespace runnel::detail
