#include "core/manual_event.hpp"

#include "core/process.hpp"

namespace runnel::detail {
namespace {

struct IdleManualTimelines {
  SpinLock lock;
  RecycledVector<Timeline*> timelines RUNNEL_GUARDED_BY(lock);
};

}  // namespace

Event open_manual_event(ManualKind kind, MemoryWaits* owner) {
  enter_runtime();
  auto& idle = immortal<IdleManualTimelines>();
  Timeline* timeline = nullptr;
  if (const Guard guard(idle.lock); !idle.timelines.empty()) {
    timeline = idle.timelines.back();
    idle.timelines.pop_back();
  }
  if (timeline == nullptr) {
    timeline = new Timeline(Device{}, true);
    timeline->publish();
  }
  timeline->status().manual_kind.store(kind, std::memory_order_release);
  timeline->status().memory_waits.store(owner, std::memory_order_release);
  return timeline->at(timeline->advance());
}

void close_manual_event(Event event, const Failure* failure) {
  Timeline& timeline = *timeline_of(event);
  if (failure != nullptr) timeline.failures().record(number_of(event), *failure);
  timeline.complete(number_of(event));
  timeline.status().set_thread(nullptr);
  auto& idle = immortal<IdleManualTimelines>();
  const Guard guard(idle.lock);
  idle.timelines.push_back(&timeline);
}

}  // namespace runnel::detail
