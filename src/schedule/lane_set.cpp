#include "schedule/lane_set.hpp"

#include "core/process.hpp"
#include "schedule/scheduler.hpp"

namespace runnel::detail {
namespace {

constexpr std::size_t most_streams = 4;

Lane& lane_of(Event event) { return static_cast<Lane&>(*timeline_of(event)); }

/// Whether all the lane's work will be released without parking.
bool is_clear(const Lane& lane) {
  return lane.has_reached(Stage::released, lane.membership.last_that_may_park) &&
         !lane.is_waiting_for_memory();
}

bool shares_stream(const Lane& lane) { return lane.options().kind == StreamOptions::Kind::shared; }

}  // namespace

LaneSet::~LaneSet() {
  if (is_forked_child()) return;
  for (const auto* lanes :
       {&streams_, &on_device_.busy, &on_host_.busy, &on_device_.spare, &on_host_.spare}) {
    for (Lane* lane : *lanes) {
      lane->membership.set = nullptr;
      LanePool::give_back(*lane);
    }
  }
}

bool LaneSet::has(const Timeline& timeline) const {
  return !timeline.is_manual() &&
         static_cast<const Lane&>(timeline).membership.set.load(std::memory_order_relaxed) == this;
}

bool LaneSet::may_park(const Work& work) const {
  if (work.route != Work::Route::any_thread) return true;
  return std::any_of(work.dependencies.begin(), work.dependencies.end(), [&](const Dependency& d) {
    const Timeline& other = *timeline_of(d.event);
    if (other.device() != scheduler_.device()) return !has_reached(Stage::done, d.event);
    // A launch thread or a batch may have work that is not released, but will be without fail.
    return !(has(other) && is_clear(lane_of(d.event))) && !has_reached(Stage::released, d.event);
  });
}

Lane* LaneSet::find_chain(const Work& work, Device where) const {
  for (const Dependency& dependency : work.dependencies) {
    if (!has(*timeline_of(dependency.event))) continue;
    Lane& lane = lane_of(dependency.event);
    if (lane.submitted() == number_of(dependency.event) && lane.device() == where &&
        !lane.membership.spare) {
      return &lane;
    }
  }
  return nullptr;
}

Lane* LaneSet::find_stream() {
  for (Lane* lane : streams_) {
    if (lane->is_idle()) return lane;
  }
  if (streams_.size() < most_streams) {
    return streams_.emplace_back(&enlist(scheduler_, StreamOptions::Kind::exclusive));
  }
  for (std::size_t tried = 0; purpose_ == Purpose::queue && tried < most_streams; ++tried) {
    Lane* lane = streams_[next_stream_++ % most_streams];
    if (is_clear(*lane)) return lane;
  }
  return nullptr;
}

Lane& LaneSet::enlist(Scheduler& from, StreamOptions::Kind kind) {
  Lane& lane = from.lanes().take({kind, priority_}, false, purpose_ == Purpose::queue);
  lane.membership.failures_collected_through = lane.submitted();
  lane.membership.spare = false;
  lane.membership.set = this;
  return lane;
}

/// Moves the lanes that have become idle to the spare ones.
void LaneSet::sweep(LightLanes& lanes) {
  for (const Lane* lane : lanes.busy) lane->prefetch_progress();
  lanes_swept_ += std::erase_if(lanes.busy, [&](Lane* lane) RUNNEL_REQUIRES(lock_) {
    if (!lane->is_idle()) return false;
    collect_failures(*lane);
    lane->membership.spare = true;
    lanes.spare.push_back(lane);
    return true;
  });
  // A set that keeps using lanes sweeps them in larger batches, whose cache misses overlap.
  if (&lanes == &on_host_) {
    lanes.least_sweep = std::min(lanes.least_sweep + lanes.least_sweep / 8, backlog_limit / 2);
  }
  lanes.sweep_at = std::max(2 * lanes.busy.size(), lanes.least_sweep);
}

Lane& LaneSet::take_from(LightLanes& lanes) {
  if (lanes.busy.size() >= lanes.sweep_at && lanes.spare.empty()) {
    sweep(lanes);
    if (lanes.busy.size() > backlog_limit) over_limit_ = true;
  }
  if (lanes.spare.empty()) {
    const bool is_own = &lanes == &on_device_ || is_host(scheduler_.device());
    lanes.spare.push_back(
        &enlist(is_own ? scheduler_ : scheduler_of(Device{}), StreamOptions::Kind::shared));
  }
  Lane& lane = *lanes.busy.emplace_back(lanes.spare.back());
  lanes.spare.pop_back();
  if (lanes.spare.size() >= 3) lanes.spare.end()[-3]->prefetch();
  lane.membership.spare = false;
  return lane;
}

LaneSet::Choice LaneSet::choose_lane(Work& work) {
  if (Dependency::on(gate_).is_spent()) gate_ = {};
  work.depend(Dependency::on(gate_));
  if (is_host(scheduler_.device()) || work.route == Work::Route::cpu) {
    Lane* chain = find_chain(work, Device{});
    return {chain != nullptr ? *chain : take_from(on_host_), true};
  }
  const bool parks = may_park(work);
  Lane* lane = find_chain(work, scheduler_.device());
  // A chain that had to take a shared stream moves to a faster one when it can.
  if (lane == nullptr || (shares_stream(*lane) && !parks)) {
    if (Lane* stream = find_stream()) lane = stream;
  }
  if (lane == nullptr) lane = &take_from(on_device_);
  work.waits_on_host |= purpose_ == Purpose::housekeeping && shares_stream(*lane);
  return {*lane, parks};
}

void LaneSet::collect_failures(Lane& lane) {
  if (purpose_ != Purpose::queue) return;
  const std::uint64_t last = lane.completed();
  for (std::uint64_t& seen = lane.membership.failures_collected_through; seen < last;) {
    const FailedRange range = lane.failures().first_in(seen + 1, last);
    seen = range.failure == nullptr ? last : std::min(range.last, last);
    if (range.failure != nullptr && unreported_.insert(range.failure).second) {
      failed_.push_back(lane.at(seen));
    }
  }
}

Dependencies LaneSet::tails() {
  const Guard guard(lock_);
  Dependencies tails;
  if (!failed_.empty()) tails.push_back(Dependency::on(failed_.front()));
  for (const auto* lanes : busy_lists()) {
    for (Lane* lane : *lanes) {
      const Dependency tail{lane->at(lane->submitted()),
                            lane->membership.failures_collected_through + 1};
      if (!tail.is_spent()) tails.push_back(tail);
    }
  }
  return tails;
}

const Failure* LaneSet::report_failure() {
  const Guard guard(lock_);
  for (const auto* lanes : busy_lists()) {
    for (Lane* lane : *lanes) collect_failures(*lane);
  }
  if (failed_.empty()) return nullptr;
  const Failure* failure = failure_of(failed_.front());
  failed_.pop_front();
  unreported_.erase(failure);
  if (failure_of(gate_) == failure) gate_ = {};
  return failure;
}

Backlog LaneSet::measure_backlog() {
  const Guard guard(lock_);
  sweep(on_device_);
  sweep(on_host_);
  over_limit_ = false;
  const auto& busy =
      on_host_.busy.size() > on_device_.busy.size() ? on_host_.busy : on_device_.busy;
  Backlog backlog{busy.size(), backlog_limit, lanes_swept_, {}, Stage::done};
  if (busy.size() > backlog_limit / 2) {
    Lane& lane = *busy[busy.size() - backlog_limit / 2 - 1];
    backlog.relief = lane.at(lane.submitted());
  }
  return backlog;
}

void LaneSet::apply_backpressure() {
  backpressure_.apply(scheduler_.time(), [this] { return measure_backlog(); });
}

}  // namespace runnel::detail
