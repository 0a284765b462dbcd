// Lanes for work that is ordered only by its dependencies.
#pragma once

#include <deque>
#include <set>

#include "schedule/lane.hpp"

namespace runnel::detail {

/// A chain stays on one lane, and branches spread over a few streams. Work never goes behind work
/// that may park unless it depends on that work, so there are as many lanes as that takes.
class LaneSet {
 public:
  enum class Purpose {
    queue,
    /// Transfers and fills. They never share a stream with unrelated work that is still waiting.
    housekeeping,
  };

  /// A submitter pauses when so many of a set's lanes are busy.
  static constexpr std::size_t backlog_limit = 1024;

  LaneSet(Scheduler& scheduler, Purpose purpose, Priority priority = Priority::normal)
      : scheduler_(scheduler), purpose_(purpose), priority_(priority) {}
  LaneSet(const LaneSet&) = delete;
  LaneSet& operator=(const LaneSet&) = delete;
  ~LaneSet();

  /// As Lane::place(). With `gates`, all later work depends on this work. If it throws, the caller
  /// keeps the work, whose destructor may need a lock that the caller holds.
  template <class Kind>
  Placement place(std::unique_ptr<Kind>&& work, bool gates = false) {
    const Guard guard(lock_);
    const Choice choice = choose_lane(*work);
    const Placement placement = choice.lane.place(std::move(work));
    if (choice.may_park) choice.lane.membership.last_that_may_park = number_of(placement.event);
    if (gates) gate_ = placement.event;
    return placement;
  }
  /// Called after each dispatch. It pauses if too many lanes are busy.
  void limit_backlog() {
    if (over_limit_.load(std::memory_order_relaxed) || backpressure_.is_stalled()) {
      apply_backpressure();
    }
  }

  /// All the work so far, with the failures that have not been reported.
  Dependencies tails();
  /// Each failure of finished work, once.
  const Failure* report_failure();

 private:
  /// Lanes that need no stream of their own, and so can be many.
  struct LightLanes {
    RecycledVector<Lane*> busy, spare;  // The busy ones are in the order in which they were taken.
    std::size_t sweep_at = 8, least_sweep = 8;
  };
  struct Choice {
    Lane& lane;
    bool may_park;
  };

  [[nodiscard]] bool has(const Timeline& timeline) const;
  [[nodiscard]] bool may_park(const Work& work) const RUNNEL_REQUIRES(lock_);
  Choice choose_lane(Work& work) RUNNEL_REQUIRES(lock_);
  Lane* find_chain(const Work& work, Device where) const RUNNEL_REQUIRES(lock_);
  Lane* find_stream() RUNNEL_REQUIRES(lock_);
  Lane& enlist(Scheduler& from, StreamOptions::Kind kind) RUNNEL_REQUIRES(lock_);
  Lane& take_from(LightLanes& lanes) RUNNEL_REQUIRES(lock_);
  void sweep(LightLanes& lanes) RUNNEL_REQUIRES(lock_);
  void collect_failures(Lane& lane) RUNNEL_REQUIRES(lock_);
  std::array<RecycledVector<Lane*>*, 3> busy_lists() RUNNEL_REQUIRES(lock_) {
    return {&streams_, &on_device_.busy, &on_host_.busy};
  }
  Backlog measure_backlog();
  void apply_backpressure();

  Scheduler& scheduler_;
  const Purpose purpose_;
  const Priority priority_;
  std::atomic<bool> over_limit_ = false;  // Written under the lock; tells submitters to pause.
  Backpressure backpressure_;

  /// Also guards the lanes' memberships. It is held while lanes are polled and made, and is taken
  /// before a lane pool's lock and a lane's.
  SpinLock lock_;
  RecycledVector<Lane*> streams_ RUNNEL_GUARDED_BY(lock_);
  std::size_t next_stream_ RUNNEL_GUARDED_BY(lock_) = 0;
  LightLanes on_device_ RUNNEL_GUARDED_BY(lock_), on_host_ RUNNEL_GUARDED_BY(lock_);
  std::uint64_t lanes_swept_ RUNNEL_GUARDED_BY(lock_) = 0;
  Event gate_ RUNNEL_GUARDED_BY(lock_);
  /// One event for each failure in unreported_.
  std::deque<Event, RecyclingAllocator<Event>> failed_ RUNNEL_GUARDED_BY(lock_);
  std::set<const Failure*, std::less<>, RecyclingAllocator<const Failure*>> unreported_
      RUNNEL_GUARDED_BY(lock_);
};

}  // namespace runnel::detail
