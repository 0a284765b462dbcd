// The blocks of a pool that users know only by address.
#include <utility>

#include "memory/pool.hpp"

namespace runnel::detail {

void Pool::lend(Block& block, Device borrower) {
  const std::lock_guard guard(mutex_);
  block.borrower = borrower;
  lent_.emplace(block.memory, &block);
}

Block* Pool::try_lend(std::size_t bytes, Event user) {
  check_not_reset();
  const std::lock_guard guard(mutex_);
  if (Block* last = last_returned_; last != nullptr && last->bytes == round_up(bytes, alignment) &&
                                    is_ordered_before(*last, user)) {
    count_as_used(*last, last->bytes);
    return std::exchange(last_returned_, nullptr);
  }
  Block* block = allocate_locked(bytes, user);
  if (block == nullptr) return nullptr;
  block->borrower = device_;
  lent_.emplace(block->memory, block);
  return block;
}

Block* Pool::find_lent(const void* memory, Device borrower) const {
  const auto entry = lent_.find(memory);
  if (entry == lent_.end() || entry->second == last_returned_) return nullptr;
  return entry->second->borrower == borrower ? entry->second : nullptr;
}

std::size_t Pool::lent_bytes(const void* memory, Device borrower) {
  const std::lock_guard guard(mutex_);
  const Block* block = find_lent(memory, borrower);
  return block == nullptr ? 0 : block->bytes;
}

bool Pool::take_back(const void* memory, Device borrower, std::span<const Event> uses) {
  const std::lock_guard guard(mutex_);
  Block* block = find_lent(memory, borrower);
  if (block == nullptr) return false;
  count_as_unused(*block, uses);
  shelve_last_returned();
  last_returned_ = block;
  // The host's blocks have several borrowers, and may be due to go back to the system.
  if (is_host(device_)) shelve_last_returned();
  return true;
}

void Pool::shelve_last_returned() {
  if (last_returned_ == nullptr) return;
  lent_.erase(last_returned_->memory);
  shelve(*std::exchange(last_returned_, nullptr));
}

}  // namespace runnel::detail
