// Defines what src/index/ needs of the layers below it, for sets that are given on the host. Each
// buffer is an allocation of its own, whose ends AddressSanitizer can see as it cannot in a pool.
// One source of a program may include this.
#pragma once

#include <cstdlib>
#include <utility>

#include "array/blocking_copy.hpp"
#include "array/buffer.hpp"
#include "check.hpp"

// NOLINTBEGIN(misc-definitions-in-headers)
namespace runnel {

bool Event::done() const { return timeline_ == nullptr; }
void Event::wait() const { fuzz::check(done(), "a given set is ready"); }

namespace detail {

Buffer::Buffer(Device device, std::size_t bytes, std::string_view /*purpose*/)
    : device_(device), block_(static_cast<Block*>(std::malloc(bytes))), bytes_(bytes) {}

Buffer::Buffer(Buffer&& other) noexcept { *this = std::move(other); }

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  std::swap(block_, other.block_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

Buffer::~Buffer() { std::free(block_); }

std::byte* Buffer::data() const { return reinterpret_cast<std::byte*>(block_); }

void blocking_copy(Device /*to_device*/, void* /*to*/, Device /*from_device*/, const void* /*from*/,
                   std::size_t /*bytes*/) {
  fuzz::check(false, "a given set stays on the host");
}

}  // namespace detail
}  // namespace runnel
// NOLINTEND(misc-definitions-in-headers)
