#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "runnel/device.hpp"
#include "runnel/event.hpp"

namespace runnel::detail {

struct Block;

/// Owns untracked memory from a device's pool, aligned to 256 bytes and not initialised. No earlier
/// work still uses it, so any stream or thread may use it at once.
class Buffer {
 public:
  Buffer() = default;
  /// May evict arrays, and wait for work to free memory. Throws `out_of_memory`, naming `purpose`.
  Buffer(Device device, std::size_t bytes, std::string_view purpose);
  /// Gives nothing, and never waits, if the memory is not to be had now.
  static std::optional<Buffer> try_allocate(Device device, std::size_t bytes);

  Buffer(Buffer&& other) noexcept;
  Buffer& operator=(Buffer&& other) noexcept;
  /// Never blocks. The memory is handed out again once every use given to keep_until() is done.
  ~Buffer();

  [[nodiscard]] std::byte* data() const;
  [[nodiscard]] std::size_t size() const { return bytes_; }
  [[nodiscard]] Device device() const { return device_; }

  /// For memory on the host, which that device then copies several times as fast.
  void pin_for(Device device) const;
  /// Records a use that may outlast this object. Any thread may call it.
  void keep_until(Event use) const;

 private:
  Device device_;
  Block* block_ = nullptr;
  std::size_t bytes_ = 0;
};

/// About how much more a device's pool could hand out now.
std::size_t available_bytes(Device device);

}  // namespace runnel::detail
