#pragma once

#include <atomic>
#include <memory>

#include "memory/allocation.hpp"
#include "runnel/memory.hpp"
#include "schedule/work.hpp"

namespace runnel::detail {

class ArrayState;

/// An array's copy on one device. eviction.cpp has what it does when that device is full.
class Replica final : public Allocation, public Recycled {
 public:
  /// Work needs no hold, since a replica is dropped only after the uses that have it.
  struct Drop {
    void operator()(Replica* replica) const noexcept { replica->drop(); }
  };
  using Hold = std::unique_ptr<Replica, Drop>;

  /// With no memory yet. It activates the device.
  static Hold make(ArrayState& array, Device device);
  /// Over the caller's memory, which it never frees.
  static Hold borrow(ArrayState& array, Device device, const void* memory);

  Hold hold();
  /// The last holder frees the memory, after the uses that have bound it.
  void drop() noexcept;
  /// Frees the memory for good, for when those uses and these are done. For the only holder.
  void free(std::span<const Event> uses) noexcept;

  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] bool is_borrowed() const { return manager() == nullptr; }
  /// For reports, while it has memory.
  [[nodiscard]] Spot spot(std::size_t offset = 0) const {
    return {device_, block()->memory + offset, name()};
  }

  /// Whether `user` may have the memory without map_for(). An array's only copy is on the host, and
  /// must be mapped before a GPU can use it. A reset of the GPU that mapped it undoes that, and
  /// frees the memory that it allocated, so other devices have to ask each time.
  [[nodiscard]] bool is_mapped_for(const Backend& user) const {
    if (memory_ == Memory::mirrored) return true;
    if (user.runs_on_cpu()) return !pool()->is_shared();
    return mapped_by_.load(std::memory_order_acquire) == &user;
  }
  /// It must have memory.
  void map_for(Device user);
  /// Throws `device_lost` if a reset of a GPU has freed the memory.
  void check_not_reset() const;

  // The array must be locked for these three.
  void note_reserved() { was_reserved_ = true; }
  /// Code of the program's gets its address on the host.
  void note_shown() { was_shown_ = true; }
  /// Whether the program may have an address through which it can watch the memory at any time.
  [[nodiscard]] bool may_be_watched() const {
    return !is_evictable() || (was_reserved_ && was_shown_);
  }

  /// Says that the array has left it, and that this work will drop it. The array must be locked.
  void note_dropped_by(Event eviction) { dropped_by_ = eviction; }

  /// Where its contents lie on the host, if it has been evicted to a block of its own; else null.
  /// They stay there until the reader is done.
  std::byte* read_saved(Work& reader);

  bool save(const Block& block, Dependency contents, Event& last_copy) noexcept override;
  [[nodiscard]] bool has_saved_contents() const override { return saved_.where != Saved::nowhere; }
  Event restore(const Block* block) override;
  bool is_about_to_be_freed(EventList& holders) override;

  bool is_leased = false;  ///< See HostLease. The array's lock guards it.

 private:
  /// Contents that were evicted while submitted work still counted on them.
  struct Saved {
    enum { nowhere, in_host_replica, in_own_block } where = nowhere;
    Block* block = nullptr;
    Event copy = {};  ///< The one that fills the block.
    EventList readers = {};
  };

  template <class... Arguments>
  Replica(ArrayState& array, Device device, Memory memory, Arguments&&... for_allocation)
      : Allocation(std::forward<Arguments>(for_allocation)...),
        array_(array),
        device_(device),
        memory_(memory) {}

  bool write_back(const Block& block, Dependency contents, Event& last_copy);
  void discard_saved(Event last_use) noexcept;

  ArrayState& array_;
  const Device device_;
  const Memory memory_;
  bool was_reserved_ = false, was_shown_ = false;
  std::atomic<const Backend*> mapped_by_ = nullptr;  // The GPU that keeps the block mapped.
  std::atomic<int> holders_ = 1;                     // The one that brings it to zero deletes this.
  bool is_freed_ = false;
  Event dropped_by_;  // Guarded by the array's lock.
  Saved saved_;       // Guarded by the manager's mutex.
};

}  // namespace runnel::detail
