// The library's way into the private parts of the public handles.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>

#include "core/vendor.hpp"
#include "runnel/device.hpp"
#include "runnel/event.hpp"

namespace runnel::detail {

struct Internal {
  static Device device(DeviceKind kind, int ordinal) { return {kind, ordinal}; }
  static Event event(Timeline& timeline, std::uint64_t number) { return {&timeline, number}; }
  static Timeline* timeline(Event event) { return event.timeline_; }
  static std::uint64_t number(Event event) { return event.number_; }

  template <class Handle>
  static auto& state(Handle& handle) {
    return handle.state_;
  }
  template <class Handle>
  static Index first(const Handle& handle) {
    return handle.first_;
  }
  template <class Handle>
  static auto holder(const Handle& handle) {
    return handle.holder_;
  }
  template <class Handle, class... Arguments>
  static Event submit_task(const Handle& queue, const Arguments&... arguments) {
    return queue.submit_task(arguments...);
  }
};

/// Null for an event that was done from the start.
inline Timeline* timeline_of(Event event) { return Internal::timeline(event); }
inline std::uint64_t number_of(Event event) { return Internal::number(event); }
inline bool same_event(Event a, Event b) {
  return timeline_of(a) == timeline_of(b) && number_of(a) == number_of(b);
}

constexpr int max_emulated_devices = 8;
constexpr int max_gpus = 32;
constexpr int device_slots = 1 + max_emulated_devices + max_gpus;

/// A device's place in tables with an entry for each. The host has the first.
inline int slot_of(Device device) {
  switch (device.kind()) {
    case DeviceKind::emulated:
      return 1 + device.ordinal();
    case vendor::kind:
      return 1 + max_emulated_devices + device.ordinal();
    default:
      return 0;
  }
}

inline Device device_at(int slot) {
  if (slot == 0) return {};
  if (slot <= max_emulated_devices) return Internal::device(DeviceKind::emulated, slot - 1);
  return Internal::device(vendor::kind, slot - 1 - max_emulated_devices);
}

inline bool is_host(Device device) { return device.kind() == DeviceKind::host; }

/// The one T of a device, made as T(device) when first asked for, and never destroyed.
template <class T>
T& per_device(Device device) {
  static std::array<std::atomic<T*>, device_slots> instances;
  static std::array<std::mutex, device_slots> making;  // Held while one is made.
  std::atomic<T*>& instance = instances[slot_of(device)];
  if (T* made = instance.load(std::memory_order_acquire)) return *made;
  const std::lock_guard guard(making[slot_of(device)]);
  if (instance.load() == nullptr) instance = new T(device);
  return *instance.load();
}

}  // namespace runnel::detail
