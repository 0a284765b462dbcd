#pragma once

#include <atomic>
#include <string_view>

#include "memory/pool.hpp"
#include "schedule/work.hpp"

namespace runnel::detail {

/// An array's memory on one device. It is taken by whichever operation needs it first.
class Replica : public Recycled {
 public:
  /// `purpose` must outlive the replica.
  Replica(Device device, std::size_t bytes, std::string_view purpose)
      : device_(device), bytes_(bytes), purpose_(purpose) {}

  [[nodiscard]] Device device() const { return device_; }

  /// Null until the memory is taken.
  [[nodiscard]] const Block* block() const { return block_.load(std::memory_order_acquire); }
  /// The memory, if it is there; `user` then gains a dependency on the block's former use.
  std::byte* memory_for(Work& user) const;
  /// Takes the memory for `user` if need be. Without `may_block`, returns false if it is short.
  bool take_memory(Event user, bool may_block);
  /// Both of those; null if memory is short.
  std::byte* bind(Work& user, bool may_block);
  /// Takes the memory if need be, for a thread that will use it at once.
  std::byte* bind_now();
  /// Frees the memory, if any. It may be taken again.
  void free(std::span<const Event> uses) noexcept;

  /// The user asked for this memory, so it is not taken back in a shortage. Under the array's lock.
  bool reserved = false;

 private:
  const Device device_;
  const std::size_t bytes_;
  const std::string_view purpose_;
  std::atomic<Block*> block_ = nullptr;
};

}  // namespace runnel::detail
