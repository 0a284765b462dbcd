#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runnel/config.hpp"

namespace runnel {

/// An emulated device runs on the CPU, with memory and asynchronous streams of its own.
enum class DeviceKind { host, cuda, emulated, hip };

/// Totals since the process began.
struct DeviceCounters {
  std::uint64_t launches;           ///< Operations submitted to this device's queues.
  std::uint64_t deferred_launches;  ///< Those that were parked, which is the slow path.
  std::uint64_t replayed_launches;  ///< Those that went out in a graph.
  std::uint64_t streams_created, native_events_created;
  std::uint64_t bytes_copied_in, bytes_copied_out;
  std::uint64_t device_wide_waits;
  std::uint64_t allocations;  ///< Blocks of this device's memory handed out, cached ones too.
  std::uint64_t bytes_in_use, peak_bytes_in_use, bytes_reserved;
};

namespace detail {
struct Internal;
}

/// Names a device; by default the host. No query creates a context.
class RUNNEL_API Device {
 public:
  Device() = default;

  [[nodiscard]] DeviceKind kind() const { return kind_; }
  [[nodiscard]] int ordinal() const { return ordinal_; }
  [[nodiscard]] bool is_gpu() const {
    return kind_ == DeviceKind::cuda || kind_ == DeviceKind::hip;
  }
  /// "host", "cuda:0", "hip:0" or "emulated:2".
  [[nodiscard]] std::string id() const;
  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::size_t memory_bytes() const;
  /// Whether Runnel holds a context there, as it does from first use until the process ends.
  [[nodiscard]] bool is_active() const;
  [[nodiscard]] DeviceCounters counters() const;

  bool operator==(const Device&) const = default;

 private:
  friend struct detail::Internal;
  Device(DeviceKind kind, int ordinal) : kind_(kind), ordinal_(ordinal) {}

  DeviceKind kind_ = DeviceKind::host;
  int ordinal_ = 0;
};

/// The host, then each GPU. Emulated devices exist only when named.
RUNNEL_API std::vector<Device> devices();

/// Takes an id, or "cuda", "hip", "emulated" or "auto". Throws `invalid_argument` for a name that
/// means nothing, and `unsupported`, with the reason, for a GPU that cannot be used here.
RUNNEL_API Device find_device(std::string_view id);

/// The device that RUNNEL_DEVICE names, else this process's GPU, else the host.
RUNNEL_API Device default_device();

/// Why devices() lists no GPU; empty if it lists one.
RUNNEL_API std::string why_no_gpu();

}  // namespace runnel
