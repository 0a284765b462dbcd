#include "core/outside_work.hpp"

#include <atomic>

#include "core/manual_event.hpp"
#include "core/root_cause.hpp"

namespace runnel::detail {
namespace {

std::atomic<PollRate (*)() noexcept> progress_hook = nullptr;
std::atomic<void (*)() noexcept> outside_finisher = nullptr;

}  // namespace

Event open_outside_event() { return open_manual_event(ManualKind::message); }

void close_outside_event(Event event, std::string_view operation, const std::exception_ptr& cause) {
  close_manual_event(event, cause ? &Failure::make(operation, cause) : nullptr);
}

void close_outside_event_like(Event event, Event other) {
  close_manual_event(event, failure_of(other));
}

std::optional<Error> peek_at_failure(Event event) {
  const Failure* failure = failure_of(event);
  return failure == nullptr ? std::nullopt : std::optional(failure->error());
}

std::atomic<bool> outside_work_is_in_use = false;

void inherit_obstacles(Event event, Event input) noexcept {
  if (timeline_of(input) == nullptr) return;
  Obstacles& own = timeline_of(event)->obstacles();
  Timeline& other = *timeline_of(input);
  if (other.is_manual() && other.status().manual_kind <= ManualKind::access) {
    if (!has_reached(Stage::done, input)) own.add(event, input);
    return;
  }
  for (const Event obstacle : other.obstacles().before(input)) {
    if (timeline_of(obstacle) != nullptr) own.add(event, obstacle);
  }
}

Blocker blocker_of(Event event) {
  using Kind = Blocker::Kind;
  if (timeline_of(event) == nullptr) return {};
  if (const Event first = timeline_of(event)->obstacles().before(event)[0]; timeline_of(first)) {
    if (!timeline_of(first)->is_manual()) return {Kind::other_thread};  // A host task.
    event = first;
  }
  const Root root = root_of(event);
  if (root.through_host_task) return {Kind::other_thread};
  switch (root.kind) {
    case Root::Kind::message:
      return {Kind::outside_work, root.event};
    case Root::Kind::user_event:
      return {Kind::user_event};
    case Root::Kind::other_thread:
      return {Kind::other_thread};
    case Root::Kind::this_thread:
      return {Kind::this_thread};
    default:
      return {};
  }
}

void set_progress_hook(PollRate (*advance)() noexcept) {
  progress_hook = advance;
  outside_work_is_in_use = advance != nullptr;
}

PollRate advance_outside_work() noexcept {
  const auto advance = progress_hook.load(std::memory_order_acquire);
  return advance == nullptr ? PollRate::none : advance();
}

void set_outside_finisher(void (*finish)() noexcept) { outside_finisher = finish; }

void finish_outside_work() noexcept {
  if (const auto finish = outside_finisher.load()) finish();
}

}  // namespace runnel::detail
