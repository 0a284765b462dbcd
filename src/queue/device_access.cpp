// An array's place in the order of a borrowed stream.
#include "array/open_access.hpp"
#include "core/errors.hpp"
#include "core/manual_event.hpp"
#include "core/process.hpp"
#include "core/waiting.hpp"
#include "queue/queue_state.hpp"

namespace runnel::detail {
namespace {

/// The end of the caller's launches, or a failed event if the stream cannot tell.
Event end_of_launches(QueueState& queue) {
  try {
    return queue.mark();
  } catch (const Error&) {
    const Event unknown = open_manual_event(ManualKind::internal);
    close_manual_event(unknown, &Failure::make("a device access", std::current_exception()));
    return unknown;
  }
}

bool lacks_memory(ArrayState& array, Device device) {
  const Guard guard(array.lock);
  return array.replica_on(device).block() == nullptr;
}

/// Makes the stream wait for all that `turn` follows. The stream only waits, so that a failure of
/// the data is thrown here and leaves the queue usable.
void order_stream_after(Work& turn, QueueState& state) {
  auto wait = std::make_unique<TrackedWork>();
  for (const Dependency& dependency : turn.dependencies) {
    wait->depend(Dependency::after(dependency.event));
  }
  const Event ready = state.submit(std::move(wait), {}, state.device());
  await(state.scheduler().backend().runs_on_cpu() ? Stage::done : Stage::released, ready);
  turn.depend(Dependency::on(ready));
  Accesses::await_turn(turn, Stage::released);
  turn.dependencies.clear();
}

void open_on_stream(RawAccess& opened, const RawArray& array, Access access, QueueState& state,
                    const char* call) {
  ArrayWork turn(call, *Internal::state(array));
  Replica& replica = Accesses::open(opened, array, access, state.device(), turn);
  // Binding keeps the memory from being evicted, so it is left until earlier work has had its own.
  order_stream_after(turn, state);
  Accesses::bind(opened, array, replica, state.device(), turn);
  if (!turn.dependencies.empty()) order_stream_after(turn, state);
}

}  // namespace

RawDeviceAccess::RawDeviceAccess(const RawArray& array, Access access, const Queue& queue) {
  const char* call = access == Access::read ? "device_read" : "device_write";
  QueueState& state = state_of(queue);
  if (!state.is_borrowed()) {
    throw_error(ErrorCode::invalid_argument,
                "{}: the queue has no stream of the caller's; make it with Queue::borrow, or "
                "capture a view in a task",
                call);
  }
  if (array.size() == 0) return;
  enter_runtime();
  Internal::state(array)->check_may(access);
  // Opening it for writing makes the other copies stale, so that waits until the memory is there.
  if (access != Access::read && lacks_memory(*Internal::state(array), state.device())) {
    RawAccess arrival;
    open_on_stream(arrival, array, Access::read, state, call);
  }
  open_on_stream(access_, array, access, state, call);
  queue_ = Internal::state(queue);
}

RawDeviceAccess& RawDeviceAccess::operator=(RawDeviceAccess&& other) noexcept {
  RawDeviceAccess taken(std::move(other));
  std::swap(access_, taken.access_);
  std::swap(queue_, taken.queue_);
  return *this;
}

RawDeviceAccess::~RawDeviceAccess() {
  if (queue_ && !is_forked_child()) Accesses::close(access_, end_of_launches(*queue_));
}

}  // namespace runnel::detail
