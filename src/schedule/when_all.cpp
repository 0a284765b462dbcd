#include "schedule/scheduler.hpp"

runnel::Event runnel::when_all(const Events& events) {
  using namespace detail;
  auto join = std::make_unique<Work>();
  for (const Event event : events) {
    if (!Dependency::on(event).is_spent()) join->depend(Dependency::on(event));
  }
  const Dependencies& pending = join->dependencies;
  if (pending.size() <= 1) return pending.empty() ? Event{} : pending[0].event;
  // On their own device, later work can wait for them without the host.
  Device device = timeline_of(pending[0].event)->device();
  for (const Dependency& dependency : pending) {
    if (timeline_of(dependency.event)->device() != device) device = {};
  }
  return scheduler_of(device).run_housekeeping(std::move(join));
}
