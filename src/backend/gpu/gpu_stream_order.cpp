// Ordering a GpuStream after the work of other streams.
#include <algorithm>

#include "backend/gpu/gpu_stream.hpp"
#include "runnel/error.hpp"

namespace runnel::detail {

void GpuStream::wait_for_native(NativeEvent event) {
  const Context::Scope scope(context_);
  context_.check(context_.api.wait_for_event(open_to_foreign_work(), event),
                 "waiting for the event");
}

void GpuStream::wait(Event event) {
  auto& other = static_cast<GpuStream&>(*timeline_of(event)->source());
  if (other.progress() >= number_of(event)) return;
  const Context::Scope scope(context_);
  other.make_wait(open_to_foreign_work(), number_of(event));
}

void GpuStream::make_wait(NativeStream waiter, std::uint64_t number) {
  // This also keeps a marker's event from being recorded again before the wait is enqueued.
  const Guard guard(enqueue_mutex_);
  if (tail_ == number || !context_.limits().can_wait_for_values) mark_tail();
  Marker marker{};
  {
    const Guard markers_guard(markers_lock_);
    if (std::max(collected_, timeline_.completed()) >= number) return;
    const auto found = std::partition_point(markers_.begin(), markers_.end(),
                                            [&](const Marker& m) { return m.number < number; });
    if (found != markers_.end()) marker = *found;
  }
  if (marker.number == number || !context_.limits().can_wait_for_values || progress_ == nullptr) {
    context_.check(context_.api.wait_for_event(waiter, marker.event), "ordering streams");
  } else {
    // The kernel that will write the word is on its stream already, so this cannot deadlock.
    context_.check(context_.api.wait_for_word(waiter, progress_on_gpu_, number),
                   "ordering streams");
  }
}

void GpuStream::follow(GpuStream& other) {
  NativeStream waiter = open_to_foreign_work();
  NativeStream leader = other.open_to_foreign_work();
  context_.renew(join_event_);
  context_.check(context_.api.record_event(join_event_, leader), "recording an event");
  context_.check(context_.api.wait_for_event(waiter, join_event_), "ordering streams");
}

void GpuStream::rejoin(GpuStream& leader, std::uint64_t last) noexcept {
  try {
    follow(leader);
  } catch (const Error&) {
    context_.lose(Status::illegal_state);  // The graph is running, and cannot be ordered.
  }
  const Guard guard(enqueue_mutex_);
  set_tail(last);
}

bool GpuStream::can_be_passenger(const Stream& leader) noexcept {
  if (progress_ == nullptr || static_cast<const GpuStream&>(leader).progress_ == nullptr ||
      !context_.limits().can_wait_for_values || !context_.limits().can_address_registered) {
    return false;
  }
  try {
    const Context::Scope scope(context_);
    const Guard guard(enqueue_mutex_);
    native();  // Once the graph is launched, it would be too late to be refused a stream.
    return !opened_ && timeline_.completed() >= tail_;  // Or else the word might go backwards.
  } catch (const Error&) {
    return false;
  }
}

void GpuStream::await_own_word(std::uint64_t number) noexcept {
  const Guard guard(enqueue_mutex_);
  try {
    context_.check(context_.api.wait_for_word(native(), progress_on_gpu_, number),
                   "ordering streams");
  } catch (const Error&) {
    context_.lose(Status::illegal_state);  // The copy is under way, and cannot be ordered.
  }
  last_launch_ = KernelLaunch::Footprint::none;
  set_tail(number);
}

/// A wait between streams takes longer than a small copy, such as the host's read of a result. So
/// an idle stream puts that on the other's native stream, if nothing else is behind the event
/// there.
bool GpuStream::copy_right_behind(Event event, const Command& command) {
  constexpr std::size_t most_bytes = 64 << 10;
  const Copy& copy = command.as<Copy>();
  auto& other = static_cast<GpuStream&>(*timeline_of(event)->source());
  if (copy.bytes > most_bytes || progress_ == nullptr || other.progress_ == nullptr ||
      other.tail_ != number_of(event) || timeline_.completed() < tail_) {
    return false;
  }
  if (const Guard guard(enqueue_mutex_); opened_) return false;
  const Context::Scope scope(context_);
  NativeEvent marker = take_spare_event();
  if (marker == nullptr) marker = context_.make_event();
  bool is_sent = false;
  if (const Guard guard(other.enqueue_mutex_);
      other.tail_ == number_of(event) && !other.opened_ && !other.is_tail_elsewhere_) {
    other.last_launch_ = KernelLaunch::Footprint::none;
    // If it is refused, the usual way meets that error again or gets by.
    is_sent = context_.api.copy(copy.to, copy.from, copy.bytes, other.native()) == Status::success;
    // The copy is on the stream, and there would be no way to learn of its end.
    if (is_sent && context_.api.record_event(marker, other.native()) != Status::success) {
      context_.lose(Status::illegal_state);
    }
  }
  if (is_sent) {
    const Guard guard(enqueue_mutex_);
    set_tail_elsewhere(number_of(command.event), marker);
  } else {
    const Guard guard(markers_lock_);
    spare_events_.push_back(marker);
  }
  return is_sent;
}

}  // namespace runnel::detail
