#include "memory/buffer.hpp"

#include <utility>

#include "core/process.hpp"
#include "memory/shortage.hpp"

namespace runnel::detail {

Buffer::Buffer(Device device, std::size_t bytes, std::string_view purpose)
    : device_(device),
      block_(bytes == 0 ? nullptr : &allocate_or_wait(Pool::of(device), bytes, purpose)),
      bytes_(bytes) {}

std::optional<Buffer> Buffer::try_allocate(Device device, std::size_t bytes) {
  Buffer buffer;
  buffer.device_ = device;
  buffer.bytes_ = bytes;
  if (bytes == 0) return buffer;
  buffer.block_ = Pool::of(device).try_allocate(bytes);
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
  if (block_ != nullptr && !is_forked_child()) Pool::of(device_).free(*block_);
}

std::byte* Buffer::data() const { return block_ == nullptr ? nullptr : block_->memory; }

void Buffer::keep_until(Event use) const {
  if (block_ != nullptr) Pool::of(device_).keep_until(*block_, use);
}

std::size_t available_bytes(Device device) { return Pool::of(device).available_bytes(); }

}  // namespace runnel::detail
