#include "schedule/placement.hpp"

#include "schedule/batch.hpp"
#include "schedule/launcher.hpp"

namespace runnel::detail {

void dispatch(const Placement& placement, Submission submission, bool replayable) noexcept {
  Lane& lane = *placement.lane;
  const std::uint64_t number = number_of(placement.event);
  if (is_host(lane.device())) {
    if (replayable) let_recorded_work_go();
    if (placement.drives) lane.resume();
  } else if (lane.options().kind == StreamOptions::Kind::borrowed) {
    let_recorded_work_go();
    if (placement.drives) lane.drive(Lane::Driver::borrower, number);
  } else if (Batch* batch = replayable ? recording_batch(lane.device()) : nullptr) {
    if (batch->offer(placement)) return;
    // Once its present driver has caught up, the step's next work can be held.
    batch->let_go();
    lane.demand(number);
    lane.let_drain();
  } else if (!placement.drives) {
    if (lane.withholder() != nullptr) lane.demand(number);
  } else if (submission == Submission::worker) {
    Launcher& launcher = Launcher::of(lane.device());
    launcher.move_near_caller();
    launcher.post(lane);
  } else {
    lane.drive(Lane::Driver::caller, number);
  }
}

Event run_housekeeping(Device device, std::unique_ptr<Work> work) {
  LaneSet& lanes = LaneSet::housekeeping(device);
  const Placement placement = lanes.place(std::move(work));
  dispatch(placement);
  lanes.limit_backlog();
  return placement.event;
}

}  // namespace runnel::detail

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
  return run_housekeeping(device, std::move(join));
}
