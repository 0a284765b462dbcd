#include "array/buffer.hpp"

#include <utility>

#include "core/process.hpp"
#include "memory/moves.hpp"
#include "schedule/scheduler.hpp"

namespace runnel::detail {
namespace {

/// With `may_wait` it throws where it would otherwise give null.
Block* take(Device device, std::size_t bytes, std::string_view purpose, bool may_wait) {
  if (bytes == 0) return nullptr;
  const bool is_reported = moves_are_reported();
  MemoryManager& memory = scheduler_of(device).memory();
  Block* block = may_wait ? &memory.allocate(bytes, purpose) : memory.pool().try_allocate(bytes);
  if (block != nullptr) memory.buffer_bytes() += block->bytes;
  if (is_reported && block != nullptr) {
    report({Move::Kind::allocate, bytes, {device, block->memory}}, purpose);
  }
  return block;
}

}  // namespace

Buffer::Buffer(Device device, std::size_t bytes, std::string_view purpose)
    : device_(device), block_(take(device, bytes, purpose, true)), bytes_(bytes) {}

std::optional<Buffer> Buffer::try_allocate(Device device, std::size_t bytes) {
  Buffer buffer;
  buffer.device_ = device;
  buffer.bytes_ = bytes;
  if (bytes == 0) return buffer;
  buffer.block_ = take(device, bytes, "partitioning", false);
  if (buffer.block_ == nullptr) return std::nullopt;
  return buffer;
}

Buffer::Buffer(Buffer&& other) noexcept
    : device_(other.device_),
      block_(std::exchange(other.block_, nullptr)),
      bytes_(std::exchange(other.bytes_, 0)) {}

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  Buffer taken(std::move(other));
  std::swap(device_, taken.device_);
  std::swap(block_, taken.block_);
  std::swap(bytes_, taken.bytes_);
  return *this;
}

Buffer::~Buffer() {
  if (block_ == nullptr || is_forked_child()) return;
  if (moves_are_reported()) report({Move::Kind::free, bytes_, {device_, block_->memory}});
  const std::size_t bytes = block_->bytes;
  block_->slab->pool.free(*block_);
  scheduler_of(device_).memory().buffer_bytes() -= bytes;
}

std::byte* Buffer::data() const { return block_ == nullptr ? nullptr : block_->memory; }

void Buffer::pin_for(Device device) const {
  if (block_ != nullptr && !is_host(device)) Pool::pin(*block_->slab, backend_of(device), false);
}

void Buffer::keep_until(Event use) const {
  if (block_ != nullptr) block_->slab->pool.keep_until(*block_, use);
}

std::size_t available_bytes(Device device) {
  return scheduler_of(device).memory().pool().available_bytes();
}

}  // namespace runnel::detail
