#include "runnel/queue.hpp"

#include "core/errors.hpp"
#include "queue/queue_state.hpp"

namespace runnel {

using namespace detail;

Queue::Queue(Device device, QueueOptions options)
    : state_(std::make_shared<QueueState>(device, options)) {}

Queue::Queue(std::shared_ptr<QueueState> state) : state_(std::move(state)) {}

Queue Queue::borrow(NativeStream stream, Device device, std::string_view name) {
  return Queue(std::make_shared<QueueState>(stream, device, name));
}

Device Queue::device() const { return state_->device(); }
std::string_view Queue::name() const { return state_->name(); }

Event Queue::mark() const { return state_->mark(); }
void Queue::depend_on(const Events& events) const { state_->depend_on(events); }
void Queue::wait() const { state_->wait(); }

Event import_event(NativeEvent event, Device device) {
  if (event == nullptr || backend_of(device).runs_on_cpu()) {
    throw_error(ErrorCode::invalid_argument,
                "import_event: give a {0} event and a {0} device, not {1} and {2}",
                vendor::platform, event == nullptr ? "null" : "an event", device.id());
  }
  // An idle lane takes the wait at once, and holds nothing else up.
  const std::unique_ptr<Lane, void (*)(Lane*)> lane(
      &scheduler_of(device).lanes().take({}, false, false),
      [](Lane* used) { LanePool::give_back(*used); });
  lane->stream().wait_for_native(event);
  const Placement placement = lane->place(std::make_unique<Work>());
  dispatch(placement);
  return placement.event;
}

}  // namespace runnel
