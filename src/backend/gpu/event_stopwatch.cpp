#include "backend/gpu/event_stopwatch.hpp"

namespace runnel::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t laps_before_collecting = 256;
constexpr std::size_t most_laps = std::size_t{1} << 16;

Clock::duration from_milliseconds(float milliseconds) {
  return std::chrono::duration_cast<Clock::duration>(
      std::chrono::duration<double, std::milli>(milliseconds));
}

}  // namespace

EventStopwatch::TimingEvent EventStopwatch::take_event() {
  NativeEvent event = nullptr;
  if (!spare_events_.empty()) {
    event = spare_events_.back();
    spare_events_.pop_back();
  }
  context_.renew(event, Timing::on);
  return {event,
          [this](NativeEvent used) RUNNEL_REQUIRES(mutex_) { spare_events_.push_back(used); }};
}

void EventStopwatch::renew_origin() {
  if (Clock::now() < next_renewal_) return;
  if (idle_stream_ == nullptr) idle_stream_ = context_.make_stream(Priority::high);
  const TimingEvent event = take_event();
  // The last moment at which it had not fired, so that no end is put later than it was seen.
  Clock::time_point pending = Clock::now();
  context_.check(context_.api.record_event(event.get(), idle_stream_), "recording an event");
  // A context fence may hold even this stream back, and then the old origin has to do.
  const Clock::time_point deadline = Clock::now() + (origin_.event ? 2ms : 50ms);
  next_renewal_ = deadline + 50ms;
  for (Clock::time_point asked = Clock::now();
       context_.api.query_event(event.get()) != Status::success; asked = Clock::now()) {
    if (asked > deadline) return;
    pending = asked;
  }
  const bool is_precise = Clock::now() - pending < 50us;  // Or this thread was held up.
  if (is_precise || !origin_.event) origin_ = {event, pending};
  if (is_precise) next_renewal_ = pending + 1s;
}

bool EventStopwatch::deliver(std::uint64_t tag, const Lap& lap) {
  if (timeline_of(lap.operation) == nullptr) return false;
  const GpuCalls& api = context_.api;
  // The operation's end may be known a moment before the event behind it fires.
  const Status state = has_reached(Stage::done, lap.operation)
                           ? api.synchronize_event(lap.end.get())
                           : api.query_event(lap.end.get());
  if (state == Status::not_ready) return false;
  const Origin& origin = lap.origin.event ? lap.origin : origin_;
  float offset = 0;
  float length = 0;
  if (origin.event &&
      api.time_between(&offset, origin.event.get(), lap.start.get()) == Status::success &&
      api.time_between(&length, lap.start.get(), lap.end.get()) == Status::success) {
    const Clock::time_point start = origin.time + from_milliseconds(offset);
    lap.sink->on_interval(tag, start, start + from_milliseconds(length));
  } else {
    lap.sink->on_lost(1);
  }
  return true;
}

void EventStopwatch::start(Stream& stream, std::uint64_t tag, TimingSink& sink) noexcept try {
  const Context::RelaxedScope scope(context_);
  NativeEvent event = nullptr;
  {
    const Guard guard(mutex_);
    renew_origin();
    while (laps_.size() > laps_before_collecting &&
           deliver(laps_.begin()->first, laps_.begin()->second)) {
      laps_.erase(laps_.begin());
    }
    if (laps_.size() >= most_laps) return sink.on_lost(1);
    event = laps_.emplace(tag, Lap{&sink, origin_, take_event(), take_event()})
                .first->second.start.get();
  }
  // The stream may be full, so the mutex is not held. Nobody removes a lap that has not been
  // stopped.
  context_.api.record_event(event, stream.open_to_foreign_work());
} catch (const Error&) {
  sink.on_lost(1);
}

void EventStopwatch::stop(Stream& stream, std::uint64_t tag, Event operation) noexcept {
  const Context::RelaxedScope scope(context_);
  decltype(laps_)::iterator lap;
  {
    const Guard guard(mutex_);
    lap = laps_.find(tag);
    if (lap == laps_.end()) return;
  }
  try {
    context_.check(context_.api.record_event(lap->second.end.get(), stream.open_to_foreign_work()),
                   "recording an event");
    const Guard guard(mutex_);
    lap->second.operation = operation;
  } catch (const Error&) {
    const Guard guard(mutex_);
    lap->second.sink->on_lost(1);
    laps_.erase(lap);
  }
}

void EventStopwatch::flush() noexcept {
  const Context::RelaxedScope scope(context_);
  const Guard guard(mutex_);
  if (laps_.empty()) return;
  try {
    next_renewal_ = {};
    renew_origin();
  } catch (const Error&) {
    origin_ = {};  // The device is lost, and the laps are about to be counted as lost too.
  }
  for (auto lap = laps_.begin(); lap != laps_.end();) {
    lap = deliver(lap->first, lap->second) ? laps_.erase(lap) : std::next(lap);
  }
}

}  // namespace runnel::detail
