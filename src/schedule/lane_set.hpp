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

  LaneSet(Device device, Purpose purpose, Priority priority = Priority::normal)
      : device_(device), purpose_(purpose), priority_(priority) {}
  LaneSet(const LaneSet&) = delete;
  LaneSet& operator=(const LaneSet&) = delete;
  ~LaneSet();

  /// The device's own set for housekeeping.
  static LaneSet& housekeeping(Device device);

  /// As Lane::place(). With `gates`, all later work depends on this work.
  Placement place(std::unique_ptr<Work> work, bool gates = false);
  /// Waits, if very many lanes have runnable work, for some to finish.
  void limit_backlog() {
    if (crowded_.load(std::memory_order_relaxed)) pause_for_backlog();
  }

  /// All the work so far, with the failures that have not been taken.
  Dependencies tails();
  /// Each failure of finished work, once.
  const Failure* take_failure();

 private:
  /// Lanes that need no stream of their own, and so can be many.
  struct Crowd {
    RecycledVector<Lane*> busy, spare;
    std::size_t sweep_at = 8, least_sweep = 8;
  };

  [[nodiscard]] bool has(const Timeline& timeline) const;
  [[nodiscard]] bool may_park(const Work& work) const;
  Lane* find_chain(const Work& work, Device where) const;
  Lane* find_stream();
  Lane& pick(Work& work, bool parks);
  Lane& enlist(Device where, StreamOptions::Kind kind);
  Lane& take_from(Crowd& crowd, Device where);
  void sweep(Crowd& crowd);
  void harvest(Lane& lane);
  void pause_for_backlog();
  template <class Visit>
  void for_each_busy(Visit visit);

  const Device device_;
  const Purpose purpose_;
  const Priority priority_;
  std::atomic<bool> crowded_ = false;  // Written under the lock; tells submitters to pause.

  SpinLock lock_;  // Guards the rest, and the lanes' memberships. It is taken before a lane's.
  RecycledVector<Lane*> streams_;
  std::size_t turn_ = 0;
  Crowd on_device_, on_host_;
  std::size_t crowd_limit_ = 0;
  Event gate_;
  std::deque<Event, RecyclingAllocator<Event>> failed_;  // One event for each failure in untaken_.
  std::set<const Failure*, std::less<>, RecyclingAllocator<const Failure*>> untaken_;
};

}  // namespace runnel::detail
