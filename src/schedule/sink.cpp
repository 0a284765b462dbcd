#include "schedule/sink.hpp"

#include "core/waiting.hpp"
#include "schedule/batch.hpp"
#include "schedule/observer.hpp"

namespace runnel::detail {

bool Sink::take(Work& work, Batch* batch, SentWork& sent) noexcept {
  // Batches are the only gatherers.
  auto* has_earlier_work = static_cast<Batch*>(timeline_.gatherer());
  if (has_earlier_work != nullptr && has_earlier_work != batch) has_earlier_work->flush(sent);
  work.check_failure();
  if (batch != nullptr) {
    if (work.is<Kernel>() && work.route == Work::Route::any_thread && !work.failed) {
      batch->add(*this, work, sent);
      return true;
    }
    if (!work.may_be_passenger) {
      batch->flush(sent);
    } else if (batch->flush_with(*this, work, sent)) {
      return false;
    }
    work.check_failure();
  }
  launch(work);
  return false;
}

void Sink::order_after(Event event) {
  if (is_ordered_after(event)) {
    if (timeline_of(event) != &timeline_ && waits_.is_time_to_poll()) poll_done(event);
    return;
  }
  try {
    stream_->wait(event);
  } catch (const Error&) {
    // Failing the next work would not do, since later work counts on this order too.
    if (!await_quietly(Stage::done, event)) throw;
  }
  poll_done(waits_.add(event));
}

bool Sink::try_copy_right_behind(const Work& work) {
  if (work.failed || work.observed || work.route != Work::Route::any_thread) return false;
  std::optional<Event> only;
  for (const Dependency& dependency : work.dependencies) {
    if (is_ordered_after(dependency.event)) continue;
    if (only && !same_event(*only, dependency.event)) return false;
    only = dependency.event;
  }
  return only && stream_->copy_right_behind(*only, work);
}

void Sink::launch(Work& work) noexcept {
  try {
    if (work.is<Copy>() && try_copy_right_behind(work)) return;
    // Failed work waits too, since what follows it relies on it for order.
    for (const Dependency& dependency : work.dependencies) order_after(dependency.event);
    if (work.observed) [[unlikely]] {
      return enqueue_observed(work, *stream_);
    }
    if (!work.failed) {
      return work.route == Work::Route::any_thread ? stream_->enqueue(work)
                                                   : work.enqueue_on(*stream_);
    }
  } catch (...) {
    if (!work.failed) work.fail(std::current_exception());
  }
  work.action = NoOperation{};
  stream_->enqueue(work);
}

}  // namespace runnel::detail
