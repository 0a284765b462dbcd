// A device's memory, handed out in stream order.
#pragma once

#include <cstddef>
#include <set>
#include <span>
#include <tuple>
#include <unordered_map>

#include "backend/backend.hpp"
#include "memory/block.hpp"
#include "memory/wait_list.hpp"

namespace runnel::detail {

/// A freed block is pending until its last uses are done. Until then only later work on the same
/// timeline can have it. Freeing never calls the driver. Any thread may call any member.
class Pool {
 public:
  static constexpr std::size_t alignment = 256;

  /// The last is page-locked host memory of a GPU's; see Capabilities::allocates_pinned.
  enum class Kind { own, managed, pinned };
  /// It tells `waiting` of each block that is freed.
  Pool(Device device, Backend& backend, Kind kind, WaitList& waiting);

  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] bool is_managed() const { return kind_ == Kind::managed; }
  /// Whether the host and GPUs all use its memory in place. That has no limit, and is not evicted.
  [[nodiscard]] bool is_shared() const { return kind_ != Kind::own; }

  /// Where reports say that its memory lies.
  [[nodiscard]] Device site() const { return is_shared() ? Device{} : device_; }

  /// Throws `device_lost` if a reset of the device has freed the pool's memory.
  void check_not_reset() const;

  /// For the operation `user`, or with a default one, for anyone. Null if the device is full even
  /// without its cached blocks.
  Block* try_allocate(std::size_t bytes, Event user = {});
  /// The same for anyone, but only from the slabs that the pool has already.
  Block* try_allocate_cached(std::size_t bytes);
  void keep_until(Block& block, Event use);
  void free(Block& block, std::span<const Event> uses = {}, bool is_evicted = false) noexcept;
  /// Undoes try_allocate(). That frees nothing that was not to be had before, so it wakes nobody.
  void give_back_unused(Block& block) noexcept;
  /// Gives all unused slabs back to the device, and returns their size.
  std::size_t trim();

  /// Lets the queues of a device free the block by its address, as Queue::free does.
  void list_address(Block& block, Device queue_device);
  /// As try_allocate(), and then list_address() for this device's own queues.
  Block* try_allocate_listed(std::size_t bytes, Event user);
  /// The size of the block at that address, or zero unless it is listed for that device.
  [[nodiscard]] std::size_t listed_bytes(const void* memory, Device queue_device);
  /// Frees such a block. Returns false, and changes nothing, if there is none.
  bool free_listed(const void* memory, Device queue_device, std::span<const Event> uses);

  /// Readies a host slab for a device's copies and kernels. One backend does it for all. If that
  /// is refused, it throws when `needed`, and is otherwise not tried again until it is needed.
  /// Returns whether the slab stays ready for as long as that device works. Otherwise a reset of
  /// another device may undo it, so call this again before each use.
  static bool pin(Slab& slab, Backend& backend, bool needed);

  /// The bytes of freed blocks that earlier work still uses.
  struct PendingBytes {
    std::size_t draining = 0;  ///< That work is on a stream, and will end by itself.
    std::size_t held = 0;      ///< That work is not released yet.
  };
  /// Adds to `holders` what those blocks wait for, unless that has to follow `user`.
  PendingBytes survey_pending(Event user, EventList& holders);

  /// What the pool could still hand out, pending blocks included. It asks the device.
  [[nodiscard]] std::size_t available_bytes();
  /// The most that the pool can have, as of the last time that the device refused it more.
  [[nodiscard]] std::size_t ceiling() const { return ceiling_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::size_t in_use() const { return in_use_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::size_t room() const { return std::max(ceiling(), in_use()) - in_use(); }
  [[nodiscard]] std::size_t limit() const { return limit_; }

 private:
  static constexpr std::size_t granule = std::size_t{2} << 20;  // A GPU's page, and a huge page.
  /// The host's pool keeps about so much beyond what is in use.
  static constexpr std::size_t host_cache = std::size_t{1} << 30;
  static constexpr auto relaxed = std::memory_order_relaxed;
  /// Small blocks share slabs of their own.
  static bool is_small(std::size_t bytes) { return bytes <= granule / 4; }

  struct Key {
    bool small;
    std::size_t bytes;
    Block* block;
    bool operator<(const Key& other) const {
      return std::tie(small, bytes, block) < std::tie(other.small, other.bytes, other.block);
    }
  };
  using BlockSet = std::set<Key, std::less<>, RecyclingAllocator<Key>>;
  static Key key_of(Block& block) { return {block.slab->for_small_blocks, block.bytes, &block}; }

  [[nodiscard]] bool is_tight() const;
  [[nodiscard]] bool suits(const Block& block, std::size_t bytes) const;
  Block* allocate_locked(std::size_t bytes, Event user) RUNNEL_REQUIRES(mutex_);
  Block* find_listed(const void* memory, Device queue_device) const RUNNEL_REQUIRES(mutex_);
  Block* find_pending(std::size_t bytes, Event user, bool any_slab) RUNNEL_REQUIRES(mutex_);
  Block* find_free(std::size_t bytes, bool any_slab) RUNNEL_REQUIRES(mutex_);
  Block* grow(std::size_t bytes) RUNNEL_REQUIRES(mutex_);
  void hand_out(Block& block, std::size_t bytes) RUNNEL_REQUIRES(mutex_);
  void count_as_used(Block& block, std::size_t bytes) RUNNEL_REQUIRES(mutex_);
  void count_as_unused(Block& block, std::span<const Event> uses) RUNNEL_REQUIRES(mutex_);
  void shelve(Block& block) RUNNEL_REQUIRES(mutex_);
  void shelve_last_returned() RUNNEL_REQUIRES(mutex_);
  void sweep_pending() RUNNEL_REQUIRES(mutex_);
  void make_free(Block* block) RUNNEL_REQUIRES(mutex_);
  void release_slab(Block& block) RUNNEL_REQUIRES(mutex_);
  void trim_host_cache(std::size_t wanted) RUNNEL_REQUIRES(mutex_);
  /// Gives unused slabs back until `kept` bytes are left, and returns their size.
  std::size_t trim_locked(std::size_t kept) RUNNEL_REQUIRES(mutex_);

  const Device device_;
  const Kind kind_;
  Backend& backend_;
  Counters& counters_;
  WaitList& waiting_;
  const std::size_t limit_;

  Mutex mutex_;  // Also guards the blocks. It is held while the driver allocates and frees slabs.
  BlockSet free_ RUNNEL_GUARDED_BY(mutex_), pending_ RUNNEL_GUARDED_BY(mutex_);
  std::size_t slab_bytes_ RUNNEL_GUARDED_BY(mutex_) = 0;
  // These two are written under the lock. Other users of the device can lower the ceiling.
  std::atomic<std::size_t> in_use_ = 0, ceiling_;
  std::unordered_map<const void*, Block*, std::hash<const void*>, std::equal_to<>,
                     RecyclingAllocator<std::pair<const void* const, Block*>>>
      listed_ RUNNEL_GUARDED_BY(mutex_);
  // A loop tends to ask again for what it has just freed. So until anything else happens, the last
  // listed block that was freed stays whole, in `listed_` and in neither set.
  Block* last_returned_ RUNNEL_GUARDED_BY(mutex_) = nullptr;
};

}  // namespace runnel::detail
