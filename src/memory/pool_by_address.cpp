// The blocks of a pool that users know only by address.
#include <utility>

#include "memory/pool.hpp"

namespace runnel::detail {

void Pool::list_address(Block& block, Device queue_device) {
  const Guard guard(mutex_);
  block.queue_device = queue_device;
  listed_.emplace(block.memory, &block);
}

Block* Pool::try_allocate_listed(std::size_t bytes, Event user) {
  check_not_reset();
  const Guard guard(mutex_);
  if (Block* last = last_returned_; last != nullptr && last->bytes == round_up(bytes, alignment) &&
                                    is_ordered_before(*last, user)) {
    count_as_used(*last, last->bytes);
    return std::exchange(last_returned_, nullptr);
  }
  Block* block = allocate_locked(bytes, user);
  if (block == nullptr) return nullptr;
  block->queue_device = device_;
  listed_.emplace(block->memory, block);
  return block;
}

Block* Pool::find_listed(const void* memory, Device queue_device) const {
  const auto entry = listed_.find(memory);
  if (entry == listed_.end() || entry->second == last_returned_) return nullptr;
  return entry->second->queue_device == queue_device ? entry->second : nullptr;
}

std::size_t Pool::listed_bytes(const void* memory, Device queue_device) {
  const Guard guard(mutex_);
  const Block* block = find_listed(memory, queue_device);
  return block == nullptr ? 0 : block->bytes;
}

bool Pool::free_listed(const void* memory, Device queue_device, std::span<const Event> uses) {
  {
    const Guard guard(mutex_);
    Block* block = find_listed(memory, queue_device);
    if (block == nullptr) return false;
    count_as_unused(*block, uses);
    shelve_last_returned();
    last_returned_ = block;
    // The host's blocks serve several devices, and may be due to go back to the system.
    if (is_host(device_)) shelve_last_returned();
  }
  waiting_.note_freed_memory();
  return true;
}

void Pool::shelve_last_returned() {
  if (last_returned_ == nullptr) return;
  listed_.erase(last_returned_->memory);
  shelve(*std::exchange(last_returned_, nullptr));
}

}  // namespace runnel::detail
