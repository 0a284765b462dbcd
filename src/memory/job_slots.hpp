// Sharing a device's free memory among jobs, which take scratch step by step while they run.
#pragma once

#include <array>
#include <deque>

#include "memory/pool.hpp"

namespace runnel::detail {

/// Jobs that each planned on the same free memory would run out of it together, with none able to
/// finish. So a job runs in a slot, which entitles it to a part of that memory. The first slot has
/// half. The others have a sixteenth each, and are used only while that is plenty.
///
/// Any thread may call any member.
class JobSlots {
 public:
  explicit JobSlots(const Pool& pool) : pool_(pool) {}

  /// Returns a default event if the job has a slot now, and otherwise one after which it has.
  Event request(Event job);
  /// Does nothing if the job has no slot. One that is waiting cannot leave.
  void leave(Event job) noexcept;
  /// The job may plan on the free memory divided by this.
  [[nodiscard]] std::size_t divisor_for(Event job);
  /// The jobs that have slots, apart from one.
  [[nodiscard]] EventList others_than(Event job);

 private:
  struct Waiting {
    Event job, granted;
  };

  Event* find_slot(Event job) RUNNEL_REQUIRES(lock_);
  Event* find_free_slot() RUNNEL_REQUIRES(lock_);
  void explain_first_wait() RUNNEL_REQUIRES(lock_);

  const Pool& pool_;
  SpinLock lock_;
  std::array<Event, 5> slots_ RUNNEL_GUARDED_BY(lock_);  // A default event marks a free one.
  std::deque<Waiting, RecyclingAllocator<Waiting>> waiting_ RUNNEL_GUARDED_BY(lock_);
};

}  // namespace runnel::detail
