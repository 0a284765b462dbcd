#include "core/root_cause.hpp"

#include "core/this_thread.hpp"

namespace runnel::detail {
namespace {

Root::Kind root_kind_of(ManualKind kind) {
  switch (kind) {
    case ManualKind::user_event:
      return Root::Kind::user_event;
    case ManualKind::access:
      return Root::Kind::other_thread;
    case ManualKind::message:
      return Root::Kind::message;
    case ManualKind::memory:
      return Root::Kind::memory;
    default:
      return Root::Kind::running;
  }
}

}  // namespace

Root root_of(Event event) {
  using Kind = Root::Kind;
  bool through_host_task = false;
  const auto end_at = [&](Kind kind) { return Root{kind, event, through_host_task}; };
  // Each link stays true until the event it leads to is done, so reading them one by one is sound.
  for (std::size_t steps = 0; steps <= Timeline::count(); ++steps) {
    if (timeline_of(event) == nullptr) return end_at(Kind::running);
    Timeline& timeline = *timeline_of(event);
    const std::uint64_t number = number_of(event);
    // These are read first, since they may change once the event is done.
    const TimelineStatus& status = timeline.status();
    const void* thread = status.thread();
    const ManualKind manual_kind = status.manual_kind;
    const std::uint64_t host_task = status.last_host_task();
    const std::uint64_t task = status.last_task();
    // What is on a GPU's stream ends whatever the thread that is adding to it does.
    const Stage beyond_help = timeline.source() != nullptr ? Stage::released : Stage::done;
    if (has_reached(beyond_help, event)) return end_at(Kind::running);
    if (thread == this_thread_state().identity()) return end_at(Kind::this_thread);

    const auto is_in_body = [&](std::uint64_t body) {
      return body <= number && !timeline.has_reached(beyond_help, body);
    };
    through_host_task |= is_in_body(host_task);
    if (const std::optional<Stall> stall = timeline.stall(number)) {
      event = stall->awaited;
    } else if (timeline.is_manual()) {
      return end_at(root_kind_of(manual_kind));
    } else {
      return end_at(is_in_body(host_task) || is_in_body(task) ? Kind::task : Kind::running);
    }
  }
  return end_at(Kind::other_thread);
}

void note_blocked_behind(const Root& root, Blocked blocked) {
  if (root.kind != Root::Kind::memory) return;
  if (MemoryWaits* owner = timeline_of(root.event)->status().memory_waits) {
    owner->note_blocked_thread(root.event, blocked);
  }
}

}  // namespace runnel::detail
