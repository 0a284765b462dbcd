#include "runnel/event.hpp"

#include <utility>

#include "core/errors.hpp"
#include "core/manual_event.hpp"
#include "core/outside_work.hpp"
#include "core/process.hpp"
#include "core/waiting.hpp"

namespace runnel {
namespace {

using namespace detail;

bool wait_until(Event event, Clock::time_point deadline) {
  if (!await(Stage::done, event, deadline)) return false;
  if (const Failure* failure = failure_of(event)) failure->raise();
  return true;
}

void require_open(Event event, const char* call) {
  enter_runtime();
  if (has_reached(Stage::done, event)) {
    throw_error(ErrorCode::invalid_state,
                "UserEvent::{}: it has been triggered, failed or moved from already", call);
  }
}

}  // namespace

bool Event::done() const {
  advance_outside_work();
  if (has_reached(Stage::done, *this)) return true;
  enter_runtime();
  timeline_->demand(number_);
  return timeline_->poll_done(number_);
}

void Event::wait() const { wait_until(*this, Clock::time_point::max()); }

bool Event::wait_for(std::chrono::nanoseconds timeout) const {
  const Clock::time_point now = Clock::now();
  const Clock::duration longest = Clock::time_point::max() - now;
  return wait_until(*this, now + std::clamp<Clock::duration>(timeout, {}, longest));
}

UserEvent::UserEvent() : event_(open_manual_event(ManualKind::user_event)) {}

UserEvent::UserEvent(UserEvent&& other) noexcept : event_(std::exchange(other.event_, {})) {}

UserEvent& UserEvent::operator=(UserEvent&& other) noexcept {
  if (this != &other) {
    abandon();
    event_ = std::exchange(other.event_, {});
  }
  return *this;
}

UserEvent::~UserEvent() { abandon(); }

void UserEvent::trigger() {
  require_open(event_, "trigger");
  close_manual_event(event_);
}

void UserEvent::fail(std::exception_ptr cause) {  // NOLINT(performance-unnecessary-value-param)
  if (!cause) throw_error(ErrorCode::invalid_argument, "UserEvent::fail: the exception is null");
  require_open(event_, "fail");
  close_manual_event(event_, &Failure::make("a user event", cause, ErrorCode::task_failed));
}

void UserEvent::abandon() noexcept {
  if (is_forked_child() || has_reached(Stage::done, event_)) return;
  if (is_exiting()) {
    close_manual_event(event_, &Failure::of_dropped_event(true));
  } else {
    timeline_of(event_)->failures().record_dropped_event(number_of(event_));
    close_manual_event(event_);
  }
}

}  // namespace runnel
