// The requests that are waiting for one device's memory.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <set>
#include <tuple>

#include "core/time_source.hpp"
#include "memory/event_list.hpp"

namespace runnel::detail {

/// A request that cannot be met gets an event, and tries again when that is closed. Whenever memory
/// may have come free, the list closes the event of the smallest request alone. That one passes the
/// turn on when it leaves the list. If it fails again, the turn goes only to a request that lacks
/// less, counting what the first has spared, since no other could do better. So a freed block does
/// not wake them all.
///
/// Any thread may call any member. No other lock is taken under the list's.
class WaitList final : Listener, MemoryWaits {
 public:
  /// How long a thread may be blocked behind a request that only the program or a task could meet.
  static constexpr std::chrono::seconds patience{10};

  /// A request's place in the list. Destroying it leaves the list.
  class Entry;
  using Ticket = std::unique_ptr<Entry>;

  explicit WaitList(const TimeSource& time) : time_(time) {}

  [[nodiscard]] bool is_empty() const { return size_.load(std::memory_order_relaxed) == 0; }
  /// Grows whenever a request leaves.
  [[nodiscard]] std::uint64_t departures() const { return departures_; }

  struct Attempt {
    Event retry;       ///< Closed if memory comes free from now on.
    bool is_the_last;  ///< A blocked thread has run out of patience, or holds the memory itself.
  };
  /// Enters a request that needs so many bytes in all, unless it has a place here. Call it before
  /// each attempt.
  Attempt begin_attempt(Ticket& ticket, std::size_t bytes);
  /// The attempt has failed for want of `missing` bytes, though it left `spared` bytes of its own
  /// that another could evict. It is worth repeating when one of these events is done.
  void wait_for(Entry& entry, std::size_t missing, std::size_t spared, const EventList& holders);

  void note_freed_memory() {
    if (!is_empty()) wake_smallest();
  }

 private:
  struct SmallestFirst {
    bool operator()(const Entry* a, const Entry* b) const;
  };
  using Entries = std::set<Entry*, SmallestFirst, RecyclingAllocator<Entry*>>;

  void resume() noexcept override { note_freed_memory(); }
  void note_blocked_thread(Event wait, Blocked blocked) noexcept override;
  void wake_smallest() noexcept;
  void leave(Entry& entry) noexcept;
  Entry* find(Event wait) RUNNEL_REQUIRES(lock_);

  const TimeSource& time_;
  std::atomic<std::size_t> size_ = 0;
  std::atomic<std::uint64_t> departures_ = 0;

  SpinLock lock_;  // Also guards the entries.
  Entries entries_ RUNNEL_GUARDED_BY(lock_);
  /// Those that have some of their memory. Only they can be larger than another, and yet lack less.
  Entries partly_met_ RUNNEL_GUARDED_BY(lock_);
  std::uint64_t arrivals_ RUNNEL_GUARDED_BY(lock_) = 0;
  EventList listened_to_ RUNNEL_GUARDED_BY(lock_);
};

class WaitList::Entry : public Recycled {
 public:
  Entry(WaitList& list, std::size_t bytes) : list_(list), bytes_(bytes), since_(list.time_.now()) {}
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;
  ~Entry() { list_.leave(*this); }

  /// Its owner blocks on each retry event, and so has been blocked since the request was made.
  std::atomic<bool> owner_blocks = false;

  // Only its owner uses these.
  bool has_evicted_own = false;  ///< Its own arrays have been evicted once, against fragmentation.
  std::optional<EventList> earlier_work;  ///< What was pending when it first had to know.

 private:
  friend class WaitList;

  WaitList& list_;
  const std::size_t bytes_;
  const Clock::time_point since_;
  std::uint64_t arrival_ = 0;
  std::size_t missing_ = 0;
  Event retry_;  // A default one once it has been closed.
  EventList holders_;
  bool next_attempt_is_last_ = false;
};

}  // namespace runnel::detail
