// One device's memory: who gets it, who waits for it, and what is evicted when it is full.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "memory/job_slots.hpp"
#include "memory/residents.hpp"

namespace runnel::detail {

/// It has no thread, and nothing here blocks but allocate(). Whoever is short of memory starts the
/// evictions that it needs, and gets an event after which to try again. Any thread may call any
/// member.
class MemoryManager {
 public:
  MemoryManager(Device device, Backend& backend, const TimeSource& time)
      : waiting_(time),
        pool_(device, backend, Pool::Kind::own, waiting_),
        managed_pool_(device, backend, Pool::Kind::managed, waiting_),
        pinned_pool_(device, backend, Pool::Kind::pinned, waiting_) {}

  Pool& pool() { return pool_; }
  Pool& managed_pool() { return managed_pool_; }
  Pool& pinned_pool() { return pinned_pool_; }
  Residents& residents() { return residents_; }
  WaitList& waiting() { return waiting_; }
  JobSlots& jobs() { return jobs_; }

  /// Gives memory to all that lack it, and binds them as Residents::try_bind() does. Or else it
  /// binds none, and returns an event after which to call again with the same ticket. Throws
  /// `out_of_memory` if waiting cannot help.
  Event bind(const Needs& needs, Dependencies& dependencies, WaitList::Ticket& ticket);

  /// Untracked memory, for the operation `user` or with a default one for anyone. It evicts and
  /// blocks as need be, and throws `out_of_memory`, naming `purpose`, if that cannot help.
  Block& allocate(std::size_t bytes, std::string_view purpose, Event user = {}) {
    return allocate_from(pool_, bytes, purpose, user);
  }
  Block& allocate_from(Pool& pool, std::size_t bytes, std::string_view purpose, Event user = {});

  /// Frees the allocation's memory, if any, for when `uses` and its own uses are done. The manager
  /// does not call the allocation afterwards.
  void free(Allocation& allocation, std::span<const Event> uses) noexcept;
  /// Gives a replaceable allocation an idle block with the same contents, and returns its last.
  Block* replace_block(Allocation& allocation, Block& block);
  /// Keeps an allocation from being evicted, or allows that again. Returns the former setting.
  bool set_reserved(Allocation& allocation, bool reserved);
  /// Calls `look` while no allocation can gain or lose its block.
  template <class Look>
  auto with_allocations_fixed(Look look) {
    const Guard guard(mutex_);
    return look();
  }

  /// The bytes in use that belong to index spaces and other objects that pending work can keep
  /// alive.
  std::atomic<std::size_t>& buffer_bytes() { return buffer_bytes_; }
  /// For the host: the bytes that evictions have allocated, but not touched yet.
  std::atomic<std::size_t>& untouched_bytes() { return untouched_bytes_; }

 private:
  /// What a request lacks.
  struct Shortage {
    Pool& pool;
    std::size_t missing;    ///< The bytes that it has to allocate.
    std::size_t footprint;  ///< Those, and the evictable ones that it needs to keep.
    std::span<const Binding> own;
    Event user;
    std::string purpose;        ///< Its largest missing part,
    std::size_t purpose_bytes;  ///< and the size of that.
  };
  /// What one attempt has found out.
  struct Findings {
    EventList holders;  ///< Work whose end may free memory.
    bool has_doomed = false, host_is_full = false;
  };

  bool try_allocate_missing(const Needs& needs) RUNNEL_REQUIRES(mutex_);
  void install(Allocation& allocation, Block& block, const Needs& needs) RUNNEL_REQUIRES(mutex_);
  Shortage shortage_of(const Needs& needs) RUNNEL_REQUIRES(mutex_);

  // These are in memory_shortage.cpp.
  Event make_room(const Shortage& shortage, WaitList::Ticket& ticket, Findings& findings,
                  const std::function<bool()>& take) RUNNEL_REQUIRES(mutex_);
  bool may_ever_fit(const Shortage& shortage, WaitList::Entry& entry, Findings& findings)
      RUNNEL_REQUIRES(mutex_);
  std::size_t doomed_bytes(Event user, Findings& findings) RUNNEL_REQUIRES(mutex_);
  std::size_t evict(std::size_t bytes, Event user, Findings& findings) RUNNEL_REQUIRES(mutex_);
  [[noreturn]] static void refuse(const Shortage& shortage, const Findings& findings);

  WaitList waiting_;
  Pool pool_, managed_pool_, pinned_pool_;
  JobSlots jobs_{pool_};
  Residents residents_;
  std::atomic<std::size_t> buffer_bytes_ = 0, untouched_bytes_ = 0;
  /// Held while allocations gain or lose their blocks. It is taken before an array's lock.
  alignas(cache_line) Mutex mutex_;
  Event last_eviction_ RUNNEL_GUARDED_BY(mutex_);
};

}  // namespace runnel::detail
