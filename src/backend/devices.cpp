// Finds devices by name, and gives each its backend.
#include <fmt/core.h>

#include <charconv>
#include <optional>

#include "backend/backend.hpp"
#include "backend/emulated/emulated_backend.hpp"
#include "backend/gpu/platform.hpp"
#include "backend/host/host_backend.hpp"
#include "core/errors.hpp"
#include "core/known_settings.hpp"
#include "core/process.hpp"
#include "core/ranks.hpp"

namespace runnel {
namespace detail {
namespace {

std::array<std::atomic<bool>, device_slots> is_activated;

std::unique_ptr<Backend> make_backend(Device device) {
  switch (device.kind()) {
    case vendor::kind:
      return make_gpu_backend(device);
    case DeviceKind::emulated:
      return std::make_unique<EmulatedBackend>(device);
    default:
      return std::make_unique<HostBackend>();
  }
}

struct ActiveDevice {
  explicit ActiveDevice(Device device) : backend(make_backend(device)) {
    is_activated[slot_of(device)] = true;
  }
  std::unique_ptr<Backend> backend;
};

DeviceInfo info_of(Device device) {
  switch (device.kind()) {
    case vendor::kind:
      return gpu_platform().devices[device.ordinal()];
    case DeviceKind::emulated:
      return {"Emulated device", EmulatedBackend::capacity};
    default:
      return host_info();
  }
}

/// The number in "kind:number", or 0 for "kind" alone.
std::optional<int> ordinal_in(std::string_view id, std::string_view kind) {
  if (id == kind) return 0;
  if (!id.starts_with(kind) || id[kind.size()] != ':') return std::nullopt;
  int ordinal = -1;
  const char* last = id.data() + id.size();
  const auto [end, error] = std::from_chars(id.data() + kind.size() + 1, last, ordinal);
  if (error != std::errc{} || end != last || ordinal < 0) return std::nullopt;
  return ordinal;
}

Device gpu_at(std::string_view id, int ordinal) {
  const GpuPlatform& platform = gpu_platform();
  if (platform.devices.empty()) {
    throw_error(ErrorCode::unsupported, "device '{}' is unavailable: {}", id, platform.why_none);
  }
  if (static_cast<std::size_t>(ordinal) >= platform.devices.size()) {
    throw_error(ErrorCode::invalid_argument, "there is no device '{}'; the last GPU is {}:{}", id,
                vendor::id, platform.devices.size() - 1);
  }
  return Internal::device(vendor::kind, ordinal);
}

/// The GPU that "cuda", "hip" and "auto" mean in this process. An MPI launcher may show each rank
/// all the GPUs, some, or only its own.
Device own_gpu(std::string_view id) {
  if (const auto ordinal = callers_gpu()) return gpu_at(id, *ordinal);
  const auto visible = static_cast<int>(gpu_platform().devices.size());
  return gpu_at(id, visible > 1 ? local_rank() % visible : 0);
}

}  // namespace

Backend& backend_of(Device device) {
  enter_runtime();
  return *per_device<ActiveDevice>(device).backend;
}

std::vector<Device> active_devices() {
  std::vector<Device> active;
  for (int slot = 0; slot < device_slots; ++slot) {
    if (is_activated[slot]) active.push_back(device_at(slot));
  }
  return active;
}

bool default_device_shares_memory() {
  if (!vendor::may_share_memory) return false;
  static const bool does = info_of(default_device()).shares_memory;
  return does;
}

std::optional<Device> gpu_for_pinned_memory() {
  if (!vendor::allocates_pinned) return std::nullopt;
  for (const Device device : active_devices()) {
    if (device.is_gpu()) return device;
  }
  const Device device = default_device();
  return device.is_gpu() ? std::optional(device) : std::nullopt;
}

void count_transfer(Device to, Device from, std::uint64_t bytes) {
  if (to == from) return;
  backend_of(to).counters().bytes_copied_in += bytes;
  backend_of(from).counters().bytes_copied_out += bytes;
}

void Stream::wait_for_native(NativeEvent /*event*/) {
  throw_error(ErrorCode::unsupported, "only a GPU has native events");
}

}  // namespace detail

using namespace detail;

std::string Device::name() const { return info_of(*this).name; }
std::size_t Device::memory_bytes() const { return info_of(*this).memory_bytes; }
bool Device::is_active() const { return is_activated[slot_of(*this)]; }

DeviceCounters Device::counters() const {
  return is_active() ? per_device<ActiveDevice>(*this).backend->counters().snapshot()
                     : DeviceCounters{};
}

std::vector<Device> devices() {
  std::vector<Device> found{Device{}};
  for (std::size_t ordinal = 0; ordinal < gpu_platform().devices.size(); ++ordinal) {
    found.push_back(Internal::device(vendor::kind, static_cast<int>(ordinal)));
  }
  return found;
}

Device find_device(std::string_view id) {
  if (id == "host") return {};
  if (id == "auto") return gpu_platform().devices.empty() ? Device{} : own_gpu(id);
  if (id == vendor::id) return own_gpu(id);
  if (const auto ordinal = ordinal_in(id, vendor::id)) return gpu_at(id, *ordinal);
  if (ordinal_in(id, vendor::other_id)) {
    throw_error(ErrorCode::unsupported, "device '{}' is unavailable: {}", id,
                vendor::why_not_other);
  }
  if (const auto ordinal = ordinal_in(id, "emulated"); ordinal && *ordinal < max_emulated_devices) {
    return Internal::device(DeviceKind::emulated, *ordinal);
  }
  throw_error(ErrorCode::invalid_argument,
              "there is no device '{0}'; the valid names are auto, host, {1}, {1}:N, emulated, and "
              "emulated:0 to emulated:{2}",
              id, vendor::id, max_emulated_devices - 1);
}

Device default_device() {
  check_settings();
  const auto id = setting::device();
  if (!id) return find_device("auto");
  try {
    return find_device(*id);
  } catch (const Error& error) {
    throw_error(error.code(), "RUNNEL_DEVICE: {}", error.what());
  }
}

std::string why_no_gpu() { return gpu_platform().why_none; }

}  // namespace runnel
