#include "core/outside_work.hpp"

#include <atomic>

#include "core/waiting.hpp"

namespace runnel::detail {
namespace {

std::atomic<Attention (*)() noexcept> attendant = nullptr;
std::atomic<void (*)() noexcept> outside_finisher = nullptr;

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

std::optional<Error> peek_at_failure(Event event) {
  const Failure* failure = failure_of(event);
  return failure == nullptr ? std::nullopt : std::optional(failure->error());
}

void inherit_gates(Event event, Event input) noexcept {
  if (has_reached(Stage::done, input)) return;
  Timeline& own = *timeline_of(event);
  Timeline& other = *timeline_of(input);
  if (other.is_manual() && !has_open_outside_event(other)) {
    return own.add_gate(number_of(event), input);
  }
  for (const Event gate : other.gates(number_of(input))) {
    if (timeline_of(gate) != nullptr) own.add_gate(number_of(event), gate);
  }
}

// It follows the links that root_of() does, but tells host tasks and outside work from the rest.
Blocker blocker_of(Event event) {
  using Kind = Blocker::Kind;
  if (timeline_of(event) == nullptr) return {};
  if (const Event gate = timeline_of(event)->gates(number_of(event))[0]; timeline_of(gate)) {
    if (!timeline_of(gate)->is_manual()) return {Kind::other_thread};  // A host task.
    event = gate;
  }
  for (std::size_t steps = 0; steps <= Timeline::count(); ++steps) {
    if (timeline_of(event) == nullptr) return {};
    const Timeline& timeline = *timeline_of(event);
    // These are read first, since they may change once the event is done.
    const void* holder = timeline.holder();
    const std::uint64_t task = timeline.host_task();
    if (has_reached(Stage::done, event)) return {};
    if (timeline.source() != nullptr && has_reached(Stage::released, event)) return {};
    if (holder == this_thread_state().identity()) return {Kind::this_thread};
    if (holder == &attendant) return {Kind::outside_work, event};
    if (timeline.is_manual()) return {holder == nullptr ? Kind::user_event : Kind::other_thread};
    if (task <= number_of(event) && task > timeline.completed()) return {Kind::other_thread};
    const std::optional<Hindrance> hindrance = timeline.hindrance(number_of(event));
    if (!hindrance || hindrance->needs_memory) return {};
    event = hindrance->awaited;
  }
  return {Kind::other_thread};
}

void set_attendant(Attention (*attend)() noexcept) { attendant = attend; }

Attention attend_to_outside_work() noexcept {
  const auto attend = attendant.load(std::memory_order_acquire);
  return attend == nullptr ? Attention::none : attend();
}

void set_outside_finisher(void (*finish)() noexcept) { outside_finisher = finish; }

void finish_outside_work() noexcept {
  if (const auto finish = outside_finisher.load()) finish();
}

}  // namespace runnel::detail
