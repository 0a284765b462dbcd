// A device's memory, handed out in stream order.
#pragma once

#include <cstddef>
#include <mutex>
#include <set>
#include <span>
#include <tuple>
#include <unordered_map>

#include "backend/backend.hpp"
#include "core/counters.hpp"
#include "memory/block.hpp"

namespace runnel::detail {

/// A freed block is pending until its last uses are done. Until then only later work on the same
/// timeline can have it. Freeing never calls the driver. Any thread may call any member.
class Pool {
 public:
  static constexpr std::size_t alignment = 256;

  explicit Pool(Device device, bool managed = false);
  static Pool& of(Device device) { return per_device<Pool>(device); }
  /// The managed memory of a GPU.
  static Pool& managed(Device device);

  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] bool is_managed() const { return managed_; }

  /// Throws `device_lost` if a reset of the device has freed the pool's memory.
  void check_not_reset() const;

  /// For the operation `user`, or with a default one, for anyone. Null if the device is full even
  /// without its cached blocks.
  Block* try_allocate(std::size_t bytes, Event user = {});
  void keep_until(Block& block, Event use);
  void free(Block& block, std::span<const Event> uses = {}) noexcept;
  /// Gives all unused slabs back to the device, and returns their size.
  std::size_t trim();

  /// For blocks that the queues of a device know only by address.
  void lend(Block& block, Device borrower);
  /// Allocates and lends to this device's own queues in one step. Null as for try_allocate().
  Block* try_lend(std::size_t bytes, Event user);
  /// The size of the block at that address, or zero unless it is lent to that device.
  [[nodiscard]] std::size_t lent_bytes(const void* memory, Device borrower);
  /// Frees such a block. Returns false, and changes nothing, if there is none.
  bool take_back(const void* memory, Device borrower, std::span<const Event> uses);

  /// Readies a host block for a device's copies and kernels. One backend does it for all. If that
  /// is refused, it throws when `needed`, and is otherwise not tried again until it is needed.
  /// Returns whether the block stays ready for as long as that device works. Otherwise a reset of
  /// another device may undo it, so call this again before each use.
  static bool pin(const Block& block, Backend& backend, bool needed);

  /// Whether some freed block waits only for work that is on a stream.
  [[nodiscard]] bool has_draining();
  [[nodiscard]] std::size_t available_bytes();
  /// An estimate of the same that does not ask the device.
  [[nodiscard]] std::size_t room() const {
    const std::size_t ceiling = ceiling_.load(std::memory_order_relaxed);
    return ceiling - std::min(in_use_.load(std::memory_order_relaxed), ceiling);
  }
  [[nodiscard]] std::size_t limit() const { return limit_; }

 private:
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
  Block* allocate_locked(std::size_t bytes, Event user);
  Block* find_lent(const void* memory, Device borrower) const;
  Block* find_pending(std::size_t bytes, Event user, bool any_slab);
  Block* find_free(std::size_t bytes, bool any_slab);
  Block* grow(std::size_t bytes);
  void hand_out(Block& block, std::size_t bytes);
  void count_as_used(Block& block, std::size_t bytes);
  void count_as_unused(Block& block, std::span<const Event> uses);
  void shelve(Block& block);
  void shelve_last_returned();
  void sweep_pending();
  void make_free(Block* block);
  void release_slab(Block& block);
  void trim_host_cache(std::size_t wanted);
  /// Gives unused slabs back until `kept` bytes are reserved, and returns their size.
  std::size_t trim_locked(std::size_t kept);

  const Device device_;
  const bool managed_;
  Backend& backend_;
  Counters& counters_;
  const std::size_t limit_;

  std::mutex mutex_;  // Guards the rest, and the blocks.
  BlockSet free_, pending_;
  std::size_t reserved_ = 0;
  // These two may be read without the lock. Other users of the device can lower the ceiling.
  std::atomic<std::size_t> in_use_ = 0, ceiling_;
  std::unordered_map<const void*, Block*, std::hash<const void*>, std::equal_to<>,
                     RecyclingAllocator<std::pair<const void* const, Block*>>>
      lent_;
  // A loop tends to ask again for what it has just freed. So until anything else happens, the last
  // block that was taken back stays whole, in `lent_` and in neither set.
  Block* last_returned_ = nullptr;
};

}  // namespace runnel::detail
