// The evictable allocations that have memory on one device, in the order of their last use.
#pragma once

#include <span>

#include "memory/allocation.hpp"

namespace runnel::detail {

/// An allocation is busy from when an operation binds it until that operation is done, and only an
/// idle one is evicted. Any thread may call any member. Only a failure ledger's lock is taken under
/// this one's.
class Residents {
 public:
  /// If all the allocations are here, makes them busy until the user is done, adds what it must
  /// follow, and returns true. Otherwise it changes nothing. Every launch with arrays comes here.
  bool try_bind(const Needs& needs, Dependencies& dependencies);
  /// Undoes that for an operation that is not going ahead yet.
  void unbind(std::span<const Binding> bindings, Event user);
  /// Keeps a busy allocation busy until this event too.
  void extend_use(Allocation& allocation, Event use);

  // The caller of the rest holds the manager's mutex, so only it adds or removes allocations.

  /// `restored` is the copy that is filling the block, if any.
  void add(Allocation& allocation, Block& block, Event restored, bool is_oldest = false);
  struct Removed {
    Allocation* allocation;
    Block* block;  ///< Null if it had none.
    Event restored;
  };
  /// Adds the unfinished uses to `uses`.
  Removed remove(Allocation& allocation, EventList& uses);
  /// Returns the former setting.
  bool set_reserved(Allocation& allocation, bool reserved);

  /// Starts a round of eviction, in which no allocation is spared yet.
  void begin_round();
  void spare(Allocation& allocation);
  /// The unfinished uses of the oldest allocations, up to so many bytes.
  EventList uses_of_oldest(std::size_t bytes);
  /// Removes the oldest idle allocations that are not spared, until they add up to `bytes`. Adds
  /// the uses of the busy ones that it passes to `holders`.
  SmallVector<Removed, 4> remove_oldest_idle(std::size_t bytes, Event user, EventList& holders);

  struct Totals {
    std::size_t evictable, reserved;
  };
  [[nodiscard]] Totals totals();
  /// The bytes of those allocations that another request could evict now. One may count twice.
  [[nodiscard]] std::size_t idle_bytes(std::span<const Binding> bindings);
  [[nodiscard]] bool is_reserved(const Allocation& allocation);
  [[nodiscard]] SmallVector<Allocation*, 8> reserved();

 private:
  struct List {
    void insert(Allocation& allocation, Allocation* older);
    void erase(Allocation& allocation);
    void make_newest(Allocation& allocation);

    Allocation* oldest = nullptr;
    Allocation* newest = nullptr;
    std::size_t bytes = 0;
  };

  List& list_of(const Allocation& allocation) RUNNEL_REQUIRES(lock_) {
    return allocation.reserved_ ? reserved_ : evictable_;
  }
  static void note_use(Allocation& allocation, Event use);
  static void follow_unsettled(Allocation& allocation, const Needs& needs,
                               Dependencies& dependencies);
  Removed unlist(Allocation& allocation) RUNNEL_REQUIRES(lock_);

  alignas(cache_line) SpinLock lock_;
  List evictable_ RUNNEL_GUARDED_BY(lock_), reserved_ RUNNEL_GUARDED_BY(lock_);
  std::uint64_t round_ RUNNEL_GUARDED_BY(lock_) = 0;
};

/// What a block for so many bytes counts as in its pool.
inline std::size_t pool_bytes_of(std::size_t bytes) { return round_up(bytes, Pool::alignment); }

}  // namespace runnel::detail
