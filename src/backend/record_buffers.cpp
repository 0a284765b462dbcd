#include "backend/record_buffers.hpp"

#include <cstdlib>

namespace runnel::detail {

std::span<std::uint8_t> RecordBuffers::take() {
  const Guard guard(lock_);
  const std::size_t bytes = has_filled_ ? large_bytes : small_bytes;
  if (bytes_out_ + bytes > most_bytes) return {};
  std::uint8_t* buffer = nullptr;
  if (spare_.empty()) {
    buffer = static_cast<std::uint8_t*>(std::aligned_alloc(cache_line, bytes));
    if (buffer == nullptr) return {};
  } else {
    buffer = spare_.back();
    spare_.pop_back();
  }
  bytes_out_ += bytes;
  return {buffer, bytes};
}

void RecordBuffers::give_back(std::span<std::uint8_t> buffer, std::size_t used_bytes) {
  const Guard guard(lock_);
  bytes_out_ -= buffer.size();
  has_filled_ |= used_bytes > small_bytes / 2;
  if (has_filled_ && buffer.size() == large_bytes) {
    spare_.push_back(buffer.data());
  } else {
    std::free(buffer.data());
  }
}

void RecordBuffers::shrink() {
  const Guard guard(lock_);
  for (std::uint8_t* buffer : spare_) std::free(buffer);
  spare_.clear();
  has_filled_ = false;
}

}  // namespace runnel::detail
