#include "core/waiting.hpp"

#include <thread>
#include <utility>

#include "core/errors.hpp"
#include "core/outside_work.hpp"
#include "core/process.hpp"
#include "core/watchdog.hpp"

namespace runnel::detail {
namespace {

using namespace std::chrono_literals;

bool check(Stage stage, Event event) {
  return has_reached(stage, event) || (stage == Stage::done && poll_done(event));
}

/// Only a GPU's stream has to be asked. Everything else wakes its sleepers.
bool needs_polling(Stage stage, Event event) {
  return stage == Stage::done && timeline_of(event)->source() != nullptr;
}

bool sleep_until_reached(Stage stage, Event event, Clock::time_point deadline) {
  const SleepScope scope(deadline == Clock::time_point::max() ? event : Event{});
  const Clock::time_point start = Clock::now();
  Clock::time_point next_diagnosis = start;
  Watchdog watchdog;
  while (!check(stage, event)) {
    const Clock::time_point now = Clock::now();
    if (now >= next_diagnosis) {
      const Root root = root_of(event);
      if (root.kind == Root::Kind::this_thread) {
        throw_error(ErrorCode::invalid_state,
                    "wait: this would never end, since the work depends on the task that is "
                    "waiting or on an array access that its thread holds open");
      }
      note_blocked_behind(root, {now - start, deadline != Clock::time_point::max()});
      watchdog.check(event);
      if (const Interruption check_now = this_thread_state().interruption) check_now();
      next_diagnosis = now + std::clamp<Clock::duration>(now - start, 1ms, 500ms);
    }
    if (now >= deadline) return false;
    Clock::duration nap = std::min(next_diagnosis, deadline) - now;
    if (needs_polling(stage, event)) {
      nap = std::min(nap, std::clamp<Clock::duration>((now - start) / 64, 1us, 1ms));
    }
    const PollRate rate = advance_outside_work();
    if (rate == PollRate::constant) {
      std::this_thread::yield();
      continue;
    }
    if (rate == PollRate::occasional) nap = std::min<Clock::duration>(nap, 1ms);
    timeline_of(event)->sleep(stage, number_of(event), nap);
  }
  return true;
}

}  // namespace

SleepScope::SleepScope(Event awaited) {
  const ThreadState& thread = this_thread_state();
  if (Timeline* own = timeline_of(thread.running)) {
    own->status().set_stall(Stall::running, {number_of(thread.running), awaited});
  }
  if (thread.observer != nullptr) thread.observer->on_sleep();
}

SleepScope::~SleepScope() {
  const ThreadState& thread = this_thread_state();
  if (Timeline* own = timeline_of(thread.running)) own->status().set_stall(Stall::running, {});
  if (thread.observer != nullptr) thread.observer->on_wake();
}

bool await(Stage stage, Event event, Clock::time_point deadline) {
  if (has_reached(stage, event)) return true;
  enter_runtime();
  timeline_of(event)->demand(number_of(event));
  const bool timed = deadline != Clock::time_point::max();
  const bool on_gpu =
      needs_polling(stage, event) || timeline_of(event)->status().last_gpu_job == number_of(event);
  Backoff backoff(on_gpu ? 4ms : 100us);
  for (; !backoff.is_sleeping() && !(timed && Clock::now() >= deadline); backoff.pause()) {
    advance_outside_work();
    if (check(stage, event)) return true;
  }
  return sleep_until_reached(stage, event, deadline);
}

bool await_quietly(Stage stage, Event event, Clock::time_point deadline) noexcept {
  if (has_reached(stage, event)) return true;
  const Interruption check_now = exchange_interruption(nullptr);
  bool is_reached = false;
  try {
    is_reached = await(stage, event, deadline);
  } catch (const Error&) {
  }
  exchange_interruption(check_now);
  return is_reached;
}

Interruption exchange_interruption(Interruption check_now) {
  return std::exchange(this_thread_state().interruption, check_now);
}

Activity survey_activity() {
  Activity activity;
  for (Timeline* timeline = Timeline::newest(); timeline != nullptr; timeline = timeline->older()) {
    const std::uint64_t last = timeline->submitted();
    timeline->demand(last);
    const std::uint64_t released = timeline->released();
    const auto will_end = [&](std::uint64_t number) {
      const bool own = timeline->status().thread() == this_thread_state().identity() &&
                       (timeline->source() == nullptr || number > released);
      return !own && !timeline->is_manual() && !timeline->stall(number);
    };
    const bool on_device = !timeline->poll_done(released);
    if (on_device ? will_end(timeline->completed() + 1) : last > released && will_end(last)) {
      activity.busy = timeline->at(timeline->completed() + 1);
    }
    // Memory may have come free just now, and its owner not have woken the work that waits for it.
    if (timeline->is_manual()) note_blocked_behind(root_of(timeline->at(last)), {});
    activity.progress += released + timeline->completed();
  }
  return activity;
}

bool await_runnable_work(Clock::duration busy_for, const std::function<bool()>& gives_up) {
  Watchdog watchdog;
  // One quiet survey could miss work that passed from one timeline to another behind its back.
  std::uint64_t quiet_at = Timeline::never;
  for (Backoff backoff(busy_for);; backoff.pause()) {
    const Activity activity = survey_activity();
    const bool quiet = timeline_of(activity.busy) == nullptr;
    if (quiet && activity.progress == quiet_at) return true;
    watchdog.check(activity.busy);
    quiet_at = quiet ? activity.progress : Timeline::never;
    if (!quiet && gives_up && gives_up()) return false;
  }
}

}  // namespace runnel::detail
