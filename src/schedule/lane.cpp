#include "schedule/lane.hpp"

#include <utility>

#include "backend/host/execute.hpp"
#include "backend/host/worker_pool.hpp"
#include "core/cores.hpp"
#include "core/outside_work.hpp"
#include "core/waiting.hpp"
#include "schedule/launcher.hpp"
#include "schedule/watch.hpp"

namespace runnel::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t longest_backlog = 2048;
/// A submitter releases at most so much of other threads' work, and a launcher of one lane's.
constexpr int turn_length = 32;
constexpr std::uint64_t prefetch_distance = 3;

bool needs_worker(const Work& work, bool is_callers_own) {
  return work.venue != Work::Venue::stream &&
         !(work.venue == Work::Venue::caller_or_worker && is_callers_own);
}

}  // namespace

Lane::Lane(Device device, StreamOptions options)
    : Timeline(device),
      options_(options),
      runs_on_cpu_(backend_of(device).runs_on_cpu()),
      stream_(backend_of(device).make_stream(*this, options)) {
  counters_of(device).enrol(launches_);
  publish();
}

void Lane::reset(bool in_order, bool counted) {
  const std::lock_guard guard(lock_);
  reported_ = submitted();
  forgiven_ = in_order ? reported_ : never;
  counted_ = counted;
}

Placement Lane::place(std::unique_ptr<Work> owned) {
  Work& work = *owned.release();
  if (is_host(device())) work.venue = Work::Venue::cpu;
  const std::lock_guard guard(lock_);
  const std::uint64_t number = advance();
  work.event = at(number);
  if (work.watched) [[unlikely]] {
    last_watched_ = number;
    show_to_watchdog(work, work.event, device());
  }
  for (const Dependency& dependency : work.dependencies) {
    if (timeline_of(dependency.event)->may_be_gated()) [[unlikely]] {
      inherit_gates(work.event, dependency.event);
    }
  }
  work.inherits_failure = number - 1 > forgiven_;
  if (last_parked_ != 0 && has_reached(Stage::released, last_parked_)) last_parked_ = 0;
  if (counted_ && work.kind != Command::Kind::none) launches_.add_one();
  if (counted_ && last_parked_ != 0) ++counters_of(device()).deferred_launches;
  if (last_parked_ != 0 || (work.venue >= Work::Venue::worker && !is_host(device()))) {
    last_parked_ = number;
  }
  if (!driven_ && !is_host(device())) {
    taken_ = &work;  // Its new driver need not take the lock again.
    driven_ = true;
    return {this, work.event, true};
  }
  if (last_ == nullptr) {
    first_ = trailing_ = &work;
  } else {
    last_->next = &work;
    if (number_of(trailing_->event) + prefetch_distance == number) {
      std::exchange(trailing_, trailing_->next)->ahead = &work;
    }
  }
  last_ = &work;
  return {this, work.event, !std::exchange(driven_, true)};
}

Work* Lane::peek() {
  if (taken_ != nullptr) return taken_;
  const std::lock_guard guard(lock_);
  last_ = nullptr;
  return taken_ = std::exchange(first_, nullptr);
}

Work* Lane::next_or_yield() {
  if (taken_ != nullptr) return taken_;
  const std::lock_guard guard(lock_);
  last_ = nullptr;
  driven_ = first_ != nullptr;
  return taken_ = std::exchange(first_, nullptr);
}

/// Each time that a worker fetches work, the thread that is adding it loses the lane's cache line.
/// So a worker that has caught up with that thread waits a moment, unless someone needs more.
void Lane::let_gather(std::uint64_t done) const {
  if (has_one_cpu()) return;
  const Clock::time_point until = Clock::now() + 3us;
  while (demanded() < done && Clock::now() < until) cpu_relax();
}

void Lane::resume() noexcept {
  if (is_host(device())) return WorkerPool::instance().post(*this);
  const Work* work = next_or_yield();
  if (work == nullptr) return;
  if (work->venue == Work::Venue::stream) return Launcher::of(device()).post(*this);
  WorkerPool::instance().post(*this);
}

void Lane::count_as_parked(const Work& work) {
  const std::lock_guard guard(lock_);
  const std::uint64_t already = std::max(last_parked_, number_of(work.event) - 1);
  last_parked_ = submitted();
  if (counted_) counters_of(device()).deferred_launches += last_parked_ - already;
}

/// Returns false if the lane has been parked, and so is no longer the caller's.
bool Lane::reach(Work& work, Stage stage, Event event, Driver driver) {
  Timeline& other = *timeline_of(event);
  const std::uint64_t number = number_of(event);
  if (other.has_reached(stage, number)) return true;
  other.demand(number);
  // A device is polled only for work that it has, so one that may never get it costs nothing.
  for (const Stage step : {Stage::released, stage}) {
    if (step == Stage::done ? other.poll_done(number) : other.has_reached(step, number)) continue;
    if (driver == Driver::borrower && await_quietly(step, event)) continue;
    set_hindrance(Hindrance::parked, {number_of(work.event), event});
    count_as_parked(work);
    if (other.listen(step, number, *this)) return false;
  }
  return true;
}

bool Lane::meet_dependencies(Work& work, Driver driver) {
  const bool on_stream = work.venue != Work::Venue::cpu;
  for (; work.dependencies_met < work.dependencies.size(); ++work.dependencies_met) {
    const Event event = work.dependencies[work.dependencies_met].event;
    const Timeline& other = *timeline_of(event);
    if (&other == this) continue;
    const bool stream_waits = on_stream && !work.waits_on_host && can_wait_for(other);
    if (!reach(work, stream_waits ? Stage::released : Stage::done, event, driver)) return false;
  }
  return on_stream || reach(work, Stage::done, at(number_of(work.event) - 1), driver);
}

bool Lane::prepare(Work& work, bool may_block) {
  if (work.check_failure()) return true;
  // A wait for memory then shows on this timeline.
  Event* running = may_block ? &this_thread_state().running : nullptr;
  const Event outer = may_block ? std::exchange(*running, work.event) : Event{};
  bool prepared = true;
  try {
    prepared = work.prepare(may_block);
  } catch (...) {
    work.fail(std::current_exception());
  }
  if (may_block) *running = outer;
  return prepared;
}

bool Lane::is_ordered_after(Event event) const {
  const Timeline* other = timeline_of(event);
  if (other == this || detail::has_reached(Stage::done, event)) return true;
  return std::ranges::any_of(waited_, [&](Event waited) {
    return timeline_of(waited) == other && number_of(waited) >= number_of(event);
  });
}

void Lane::wait_on_stream(Event event) {
  if (is_ordered_after(event)) {
    // Nobody else may ever ask about the source of data that is only read, and until someone does,
    // each reader carries a dependency on it.
    if (timeline_of(event) != this && ++redundant_waits_ % 61 == 0) detail::poll_done(event);
    return;
  }
  try {
    stream_->wait(event);
  } catch (const Error&) {
    // Failing the next work would not do, since later work counts on this order too.
    if (!await_quietly(Stage::done, event)) throw;
  }
  auto* replaced = std::find_if(waited_.begin(), waited_.end() - 1, [&](Event waited) {
    return timeline_of(waited) == timeline_of(event);
  });
  if (timeline_of(*replaced) != timeline_of(event)) detail::poll_done(*replaced);
  std::move_backward(waited_.begin(), replaced, replaced + 1);
  waited_[0] = event;
}

void Lane::send(Work& work) noexcept {
  try {
    // Failed work waits too, since what follows it relies on it for order.
    for (const Dependency& dependency : work.dependencies) wait_on_stream(dependency.event);
    if (!(work.failed | work.watched)) [[likely]]
      return work.send(*stream_);
    if (work.watched) return send_watched(work, *stream_);
  } catch (...) {
    if (!work.failed) work.fail(std::current_exception());
  }
  work.kind = Command::Kind::none;
  stream_->enqueue(work);
}

void Lane::drive(Driver driver, std::uint64_t own) noexcept {
  const bool may_block = driver == Driver::worker || driver == Driver::borrower;
  int turns = 0;
  std::size_t run_since_fetch = 0;
  for (Work* work = next_or_yield(); work != nullptr;) {
    const std::uint64_t number = number_of(work->event);
    if (!may_block && ++turns > turn_length) return resume();
    if (!meet_dependencies(*work, driver)) return;
    if (!may_block && needs_worker(*work, number == own)) return resume();
    if (!prepare(*work, may_block)) {
      count_as_parked(*work);
      shortage_.emplace();
      short_of_memory_ = true;
      return WorkerPool::instance().post(*this);
    }
    if (shortage_) {
      shortage_.reset();
      short_of_memory_ = false;
    }
    if (work->dependencies_met < work->dependencies.size()) continue;

    pop();
    if (work->ahead != nullptr) prefetch_to_write<8>(work->ahead);
    if (work->venue == Work::Venue::cpu) {
      execute(*work);
      if (++run_since_fetch > 1 && taken_ == nullptr) let_gather(number);
      if (taken_ == nullptr) run_since_fetch = 0;
      work = next_or_yield();
      continue;
    }
    send(*work);
    // The lane is idle before anyone learns that its work is out, so they find the fast path.
    Work* const sent = std::exchange(work, next_or_yield());
    release(number);
    if (!runs_on_cpu_) retire(*sent, work != nullptr);
  }
}

/// A body's captures may wait as they are destroyed, and later work then waits for this thread.
void Lane::retire(Work& sent, bool still_drives) {
  if (!still_drives) return sent.retire();
  set_holder(this_thread_state().identity());
  sent.retire();
  set_holder(nullptr);
}

void Lane::pause_for_backlog(std::uint64_t number) {
  // A GPU's driver bounds what is on its stream.
  const Stage stage = runs_on_cpu_ ? Stage::done : Stage::released;
  const auto progress = [&] { return runs_on_cpu_ ? completed() : released(); };
  std::uint64_t seen = progress();
  if (number <= seen + longest_backlog || seen == stalled_at_) return;
  const Event enough = at(number - longest_backlog / 2);
  do {
    seen = progress();
    if (root_of(enough) != Root::running) break;
    if (await_quietly(stage, enough, Clock::now() + 100ms)) return;
  } while (progress() != seen);
  stalled_at_ = seen;
}

void Lane::let_drain() {
  std::uint64_t seen = released();
  for (Backoff backoff(2ms); !backoff.is_sleeping(); backoff.pause()) {
    {
      const std::lock_guard guard(lock_);
      if (!driven_ || !has_reached(Stage::released, last_parked_)) return;
    }
    if (const std::uint64_t now = released(); std::exchange(seen, now) != now) {
      backoff = Backoff(2ms);
    }
  }
}

std::uint64_t Lane::last_watched() {
  const std::lock_guard guard(lock_);
  return last_watched_;
}

std::optional<Event> Lane::mark() {
  const std::lock_guard guard(lock_);
  const std::uint64_t last = submitted();
  if (last > forgiven_) return at(last);
  return has_reached(Stage::done, last) ? std::optional(Event{}) : std::nullopt;
}

const Failure* Lane::take_failure(std::uint64_t number) {
  const std::lock_guard guard(lock_);
  FailedRange range = failed_range(reported_ + 1, number);
  // Other threads' work may have inherited the last failure while that was being taken.
  if (range.failure != nullptr && range.failure == last_taken_ && range.first <= forgiven_) {
    range = failed_range(std::min(range.last, forgiven_) + 1, number);
  }
  reported_ = std::max(reported_, number);
  if (range.failure == nullptr) return nullptr;
  forgiven_ = submitted();
  return last_taken_ = range.failure;
}

}  // namespace runnel::detail
