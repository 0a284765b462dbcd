#include "schedule/lane_set.hpp"

#include "core/process.hpp"
#include "core/waiting.hpp"
#include "schedule/lane_pool.hpp"

namespace runnel::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_streams = 4;
constexpr std::size_t most_busy_lanes = 1024;

struct Housekeeping : LaneSet {
  explicit Housekeeping(Device device) : LaneSet(device, Purpose::housekeeping) {}
};

Lane& lane_of(Event event) { return static_cast<Lane&>(*timeline_of(event)); }

bool is_clear(const Lane& lane) {
  return lane.has_reached(Stage::released, lane.membership.last_that_may_park) &&
         !lane.is_short_of_memory();
}

}  // namespace

LaneSet& LaneSet::housekeeping(Device device) { return per_device<Housekeeping>(device); }

template <class Visit>
void LaneSet::for_each_busy(Visit visit) {
  for (const auto* lanes : {&streams_, &on_device_.busy, &on_host_.busy}) {
    for (Lane* lane : *lanes) visit(*lane);
  }
}

LaneSet::~LaneSet() {
  if (is_forked_child()) return;
  const auto dismiss = [](Lane& lane) {
    lane.membership.set = nullptr;
    LanePool::give_back(lane);
  };
  for_each_busy(dismiss);
  for (const Crowd* crowd : {&on_device_, &on_host_}) {
    for (Lane* lane : crowd->spare) dismiss(*lane);
  }
}

bool LaneSet::has(const Timeline& timeline) const {
  return !timeline.is_manual() &&
         static_cast<const Lane&>(timeline).membership.set.load(std::memory_order_relaxed) == this;
}

bool LaneSet::may_park(const Work& work) const {
  if (work.venue != Work::Venue::stream) return true;
  return std::any_of(work.dependencies.begin(), work.dependencies.end(), [&](const Dependency& d) {
    const Timeline& other = *timeline_of(d.event);
    if (other.device() != device_) return !has_reached(Stage::done, d.event);
    // A launch thread or a Replay may have work that is not released, but will be without fail.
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
    return streams_.emplace_back(&enlist(device_, StreamOptions::Kind::exclusive));
  }
  for (std::size_t tried = 0; purpose_ == Purpose::queue && tried < most_streams; ++tried) {
    Lane* lane = streams_[turn_++ % most_streams];
    if (is_clear(*lane)) return lane;
  }
  return nullptr;
}

Lane& LaneSet::enlist(Device where, StreamOptions::Kind kind) {
  Lane& lane = LanePool::of(where).take({kind, priority_}, false, purpose_ == Purpose::queue);
  lane.membership.harvested = lane.submitted();
  lane.membership.spare = false;
  lane.membership.set = this;
  return lane;
}

void LaneSet::sweep(Crowd& crowd) {
  for (const Lane* lane : crowd.busy) lane->prefetch_progress();
  std::erase_if(crowd.busy, [&](Lane* lane) {
    if (!lane->is_idle()) return false;
    harvest(*lane);
    lane->membership.spare = true;
    crowd.spare.push_back(lane);
    return true;
  });
  // A set that keeps using lanes sweeps them in larger batches, whose cache misses overlap.
  if (&crowd == &on_host_) {
    crowd.least_sweep = std::min(crowd.least_sweep + crowd.least_sweep / 8, most_busy_lanes / 2);
  }
  crowd.sweep_at = std::max(2 * crowd.busy.size(), crowd.least_sweep);
}

Lane& LaneSet::take_from(Crowd& crowd, Device where) {
  if (crowd.busy.size() >= crowd.sweep_at && crowd.spare.empty()) {
    sweep(crowd);
    if (crowd.busy.size() < most_busy_lanes) crowd_limit_ = 0;
    if (crowd.busy.size() > std::max(most_busy_lanes, crowd_limit_)) crowded_ = true;
  }
  if (crowd.spare.empty()) crowd.spare.push_back(&enlist(where, StreamOptions::Kind::shared));
  Lane& lane = *crowd.busy.emplace_back(crowd.spare.back());
  crowd.spare.pop_back();
  if (crowd.spare.size() >= 3) crowd.spare.end()[-3]->prefetch();
  lane.membership.spare = false;
  return lane;
}

Lane& LaneSet::pick(Work& work, bool parks) {
  if (is_host(device_) || work.venue == Work::Venue::cpu) {
    Lane* chain = find_chain(work, Device{});
    return chain != nullptr ? *chain : take_from(on_host_, Device{});
  }
  Lane* lane = find_chain(work, device_);
  const auto is_shared = [](const Lane& l) {
    return l.options().kind == StreamOptions::Kind::shared;
  };
  // A chain that had to take a shared stream moves to a faster one when it can.
  if (lane == nullptr || (is_shared(*lane) && !parks)) {
    if (Lane* stream = find_stream()) lane = stream;
  }
  if (lane == nullptr) lane = &take_from(on_device_, device_);
  work.waits_on_host |= purpose_ == Purpose::housekeeping && is_shared(*lane);
  return *lane;
}

Placement LaneSet::place(std::unique_ptr<Work> work, bool gates) {
  const std::lock_guard guard(lock_);
  if (Dependency::on(gate_).is_spent()) gate_ = {};
  work->depend(Dependency::on(gate_));
  const bool parks = is_host(device_) || may_park(*work);
  Lane& lane = pick(*work, parks);
  const Placement placement = lane.place(std::move(work));
  if (parks) lane.membership.last_that_may_park = number_of(placement.event);
  if (gates) gate_ = placement.event;
  return placement;
}

void LaneSet::harvest(Lane& lane) {
  if (purpose_ != Purpose::queue) return;
  const std::uint64_t last = lane.completed();
  for (std::uint64_t& seen = lane.membership.harvested; seen < last;) {
    const Timeline::FailedRange range = lane.failed_range(seen + 1, last);
    seen = range.failure == nullptr ? last : std::min(range.last, last);
    if (range.failure != nullptr && untaken_.insert(range.failure).second) {
      failed_.push_back(lane.at(seen));
    }
  }
}

Dependencies LaneSet::tails() {
  const std::lock_guard guard(lock_);
  Dependencies tails;
  if (!failed_.empty()) tails.push_back(Dependency::on(failed_.front()));
  for_each_busy([&](Lane& lane) {
    const Dependency tail{lane.at(lane.submitted()), lane.membership.harvested + 1};
    if (!tail.is_spent()) tails.push_back(tail);
  });
  return tails;
}

const Failure* LaneSet::take_failure() {
  const std::lock_guard guard(lock_);
  for_each_busy([this](Lane& lane) { harvest(lane); });
  if (failed_.empty()) return nullptr;
  const Failure* failure = failure_of(failed_.front());
  failed_.pop_front();
  untaken_.erase(failure);
  if (failure_of(gate_) == failure) gate_ = {};
  return failure;
}

void LaneSet::pause_for_backlog() {
  std::size_t fewest = Timeline::never;
  for (Backoff backoff(200us);; backoff.pause()) {
    Event newest;
    {
      const std::lock_guard guard(lock_);
      for (Crowd* crowd : {&on_device_, &on_host_}) {
        sweep(*crowd);
        if (!crowd->busy.empty()) newest = crowd->busy.back()->at(crowd->busy.back()->submitted());
      }
      const std::size_t busy = on_device_.busy.size() + on_host_.busy.size();
      if (busy < fewest) backoff = Backoff(200us);
      fewest = std::min(fewest, busy);
      crowd_limit_ = 2 * busy;
      crowded_ = false;
    }
    if (fewest <= most_busy_lanes / 2 || backoff.elapsed() > 100ms) return;
    if (root_of(newest) != Root::running) return;
  }
}

}  // namespace runnel::detail
