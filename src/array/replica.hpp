#pragma once

#include <atomic>
#include <memory>
#include <string_view>

#include "memory/claim.hpp"
#include "memory/moves.hpp"
#include "runnel/memory.hpp"
#include "schedule/work.hpp"

namespace runnel::detail {

/// An array's memory on one device. It is taken by whichever operation needs it first.
class Replica : public Recycled {
 public:
  /// It starts with one holder. The array's `name` must outlive it.
  Replica(Device device, std::size_t bytes, std::string_view name, Memory memory)
      : device_(device), bytes_(bytes), name_(name), memory_(memory), claim_(device, bytes) {}

  /// Work needs no hold, since a replica is dropped only after the uses that have it.
  struct Drop {
    void operator()(Replica* replica) const noexcept { replica->drop(); }
  };
  using Hold = std::unique_ptr<Replica, Drop>;
  Hold hold();
  /// The last holder frees the memory, which nothing may be using.
  void drop() noexcept;

  [[nodiscard]] Device device() const { return device_; }
  /// For reports, once the memory is taken.
  [[nodiscard]] Spot spot(std::size_t offset = 0) const {
    return {device_, block()->memory + offset, name_};
  }

  /// Uses the caller's memory, and never frees it.
  void borrow(const void* memory);
  [[nodiscard]] bool is_borrowed() const { return block() != nullptr && block()->slab == nullptr; }

  /// Null until the memory is taken.
  [[nodiscard]] const Block* block() const { return block_.load(std::memory_order_acquire); }
  /// The memory, if it is there; `user` then gains a dependency on the block's former use.
  std::byte* memory_for(Work& user) const;
  /// Says that work which is being submitted will need the memory. That work calls unclaim() once
  /// it has the memory or has failed.
  void claim() {
    ++claimants_;
    stake();
  }
  void unclaim() noexcept {
    if (--claimants_ == 0) claim_.withdraw();
  }
  /// Takes the memory for `user` if need be. Without `may_block`, returns false if it is short.
  /// The log blames `cause`, or else the user.
  bool take_memory(const Work& user, bool may_block, std::string_view cause = {});
  /// Both of those; null if memory is short.
  std::byte* bind(Work& user, bool may_block, std::string_view cause = {});
  /// Frees the memory, if any. It may be taken again.
  void free(std::span<const Event> uses) noexcept;

  /// Whether `user` may have the memory without bind() and map_for(). An array's only copy is on
  /// the host, and must be mapped before a GPU can use it. A reset of the GPU that mapped it undoes
  /// that, and frees managed memory, so other devices have to ask each time.
  [[nodiscard]] bool is_mapped_for(Device user) const {
    if (memory_ == Memory::mirrored) return true;
    if (user.kind() != DeviceKind::cuda) return memory_ != Memory::managed;
    return mapped_by_.load(std::memory_order_acquire) == user.ordinal();
  }
  /// The memory must have been taken.
  void map_for(Device user);

  /// The user asked for this memory, so it is not taken back in a shortage. Under the array's lock.
  bool reserved = false;

 private:
  void stake();

  const Device device_;
  const std::size_t bytes_;
  const std::string_view name_;
  const Memory memory_;
  std::atomic<int> mapped_by_ = -1;      // The ordinal of the GPU that keeps the block mapped.
  std::atomic<int> holders_ = 1;         // The one that brings it to zero deletes this.
  std::atomic<Block*> block_ = nullptr;  // Set by the first of those that race to take memory.
  std::atomic<int> claimants_ = 0;       // The work that shares claim_.
  Claim claim_;
};

}  // namespace runnel::detail
