#pragma once

#include <atomic>
#include <span>
#include <string_view>

#include "core/dependency.hpp"
#include "memory/moves.hpp"
#include "memory/pool.hpp"

namespace runnel::detail {

class MemoryManager;

/// An array's memory on one device. It gets a block when the first operation that needs it is
/// released. An evictable allocation can lose that block between operations and get another later,
/// so its address is good only for an operation that has bound it; see MemoryRequest.
class Allocation {
 public:
  /// Takes blocks from a pool of that manager's. The array's `name` must outlive it.
  Allocation(MemoryManager& manager, Pool& pool, std::size_t bytes, std::string_view name,
             bool is_replaceable = false)
      : manager_(&manager),
        pool_(&pool),
        bytes_(bytes),
        name_(name),
        evictable_(!is_host(pool.device()) && !pool.is_shared()),
        may_move_(evictable_ || is_replaceable) {}
  /// Over a block of the caller's, which has no slab.
  Allocation(Block& borrowed, std::string_view name)
      : bytes_(borrowed.bytes), name_(name), block_(&borrowed) {}
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;

  // These two are null for borrowed memory.
  [[nodiscard]] MemoryManager* manager() const { return manager_; }
  [[nodiscard]] Pool* pool() const { return pool_; }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] std::string_view name() const { return name_; }
  /// Whether it is in a device's own memory. Reserving it leaves this true, but keeps it in place.
  [[nodiscard]] bool is_evictable() const { return evictable_; }
  /// Whether it is on the host, and MemoryManager::replace_block() may be called on it.
  [[nodiscard]] bool is_replaceable() const { return may_move_ && !evictable_; }
  [[nodiscard]] bool may_move() const { return may_move_; }
  /// Null while it has no memory.
  [[nodiscard]] Block* block() const { return block_.load(std::memory_order_acquire); }

  /// For an operation that has bound it.
  [[nodiscard]] std::byte* address() const { return evictable_ ? address_ : block()->memory; }

  /// Gives an allocation that is not evictable a block, unless another thread has been first.
  bool try_install(Block& block) {
    Block* none = nullptr;
    return block_.compare_exchange_strong(none, &block);
  }
  /// Adds the block's use by its former owner, which only later work on that timeline is after.
  void follow_former_use(Dependencies& dependencies) const {
    for (const Event former : block()->uses) {
      if (!has_reached(Stage::done, former)) dependencies.push_back(Dependency::after(former));
    }
  }
  /// Tells the log and tools, if any listen, that it has got or is giving up the block.
  void report_block(Move::Kind kind, const Block& block, const Labelled* cause) const noexcept {
    if (!moves_are_reported()) return;
    report({kind, bytes_, {pool_->site(), block.memory, name_}},
           cause != nullptr ? cause->cause() : "");
  }

  // The manager calls these on an evictable allocation, under its mutex.

  /// Starts to copy to the host whatever would be lost with the block, which is idle. Each copy
  /// depends on `contents`, and follows `last_copy` and then takes its place, so that all share one
  /// lane. Returns false if the host has no room.
  virtual bool save(const Block& block, Dependency contents, Event& last_copy) noexcept = 0;
  /// Whether save() has kept contents that the next block must get.
  [[nodiscard]] virtual bool has_saved_contents() const = 0;
  /// Starts to copy those into the block, or with null discards them. Returns the copy's event.
  virtual Event restore(const Block* block) = 0;
  /// Whether the program has given it up. If so, adds the work that still keeps it alive.
  virtual bool is_about_to_be_freed(EventList& holders) = 0;

 protected:
  ~Allocation() = default;

 private:
  friend class Residents;
  friend class MemoryManager;

  MemoryManager* const manager_ = nullptr;
  Pool* const pool_ = nullptr;
  const std::size_t bytes_;
  const std::string_view name_;
  const bool evictable_ = false, may_move_ = false;
  std::atomic<Block*> block_ = nullptr;

  // The rest is guarded by the lock of the manager's Residents. The thread that releases work
  // writes it, so it is kept apart from what a submitter reads.
  alignas(cache_line) Allocation* older_ = nullptr;
  Allocation* newer_ = nullptr;

  std::byte* address_ = nullptr;  // The block's. With it here, a launch reads only this cache line.
  bool is_settled_ = false;       // Neither the block's former use nor a restore is left to follow.
  bool reserved_ = false;
  std::uint32_t prune_uses_at_ = 0;
  EventList uses_;  // The last operation on each timeline that has bound it.
  Event restored_;  // The copy that fills the block, until that is known to have ended well.
  std::uint64_t spared_in_round_ = 0;
};

/// One address that an operation needs.
struct Binding {
  Allocation* allocation;
  /// It holds an offset at first, and the allocation's address is added to that. May be null.
  void** pointer;
};

/// The allocations that one operation needs from one pool.
struct Needs {
  /// Whether the operation reads any of the allocation, or leaves any as it is.
  [[nodiscard]] bool needs_contents(const Allocation& allocation) const {
    for (std::size_t index = 0; index < bindings.size(); ++index) {
      const bool overwrites = index < 32 && (overwritten >> index & 1U) != 0;
      if (bindings[index].allocation == &allocation && !overwrites) return true;
    }
    return false;
  }

  std::span<const Binding> bindings;
  std::uint32_t
      overwritten;  ///< A bit for each of the first 32 bindings that replaces all the data.
  Event user;
  const Labelled& cause;
};

}  // namespace runnel::detail
