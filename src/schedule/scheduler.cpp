#include "schedule/scheduler.hpp"

#include "core/process.hpp"
#include "runnel/memory.hpp"
#include "schedule/thread_executor.hpp"

namespace runnel::detail {
namespace {

struct DeviceScheduler {
  explicit DeviceScheduler(Device device) : scheduler(device, backend_of(device), executor, time) {}

  ThreadExecutor executor;
  TimeSource time;
  Scheduler scheduler;
};

}  // namespace

Scheduler& scheduler_of(Device device) {
  enter_runtime();
  return per_device<DeviceScheduler>(device).scheduler;
}

Event Scheduler::run_housekeeping(std::unique_ptr<Work> work) {
  const Placement placement = housekeeping_.place(std::move(work));
  dispatch(placement);
  housekeeping_.limit_backlog();
  return placement.event;
}

void Scheduler::apply_backpressure(Event submitted) {
  const auto measure = [&]() -> Backlog {
    const bool is_waiting = !has_reached(Stage::released, submitted);
    return {is_waiting ? 1U : 0U, 0, memory_.waiting().departures(), submitted, Stage::released};
  };
  shortage_backpressure_.apply(time_, std::cref(measure));
}

}  // namespace runnel::detail

std::size_t runnel::trim_memory(Device device) {
  if (!device.is_active()) return 0;
  // A held kernel keeps its arrays.
  for (auto* timeline = detail::Timeline::newest(); timeline; timeline = timeline->older()) {
    if (timeline->device() == device) timeline->demand(timeline->submitted());
  }
  detail::MemoryManager& memory = detail::scheduler_of(device).memory();
  std::size_t bytes = memory.pool().trim() + memory.managed_pool().trim();
  if (!detail::is_host(device)) return bytes;
  for (const Device gpu : detail::active_devices()) {
    if (gpu.is_gpu()) bytes += detail::scheduler_of(gpu).memory().pinned_pool().trim();
  }
  return bytes;
}
