// Library work of many steps, whose later steps depend on what the earlier ones found.
#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

#include "runnel/device.hpp"
#include "runnel/event.hpp"
#include "runnel/operation.hpp"

namespace runnel::detail {

class SideStream;

/// What a running job has: a device, whose context is current, and a stream of its own there.
class Job {
 public:
  Job(Device device, SideStream& stream) : device_(device), stream_(&stream) {}

  [[nodiscard]] Device device() const { return device_; }
  /// Null on the host and on emulated devices, where a job uses the device's memory directly.
  [[nodiscard]] NativeStream stream() const;
  /// How much of the device's free memory it may plan to take as scratch. Other jobs have the rest.
  [[nodiscard]] std::size_t share_of_free_memory() const;
  /// Waits for the job's stream alone. Throws `device_lost` after a fault.
  void synchronize() const;
  /// These copy after the work on stream(), wait for that, and count in the device's copied bytes.
  void copy_to_host(void* to, const void* from, std::size_t bytes) const;
  void copy_to_device(void* to, const void* from, std::size_t bytes) const;

 private:
  Device device_;
  SideStream* stream_;
};

struct JobOptions {
  Operation operation;
  std::string_view name = {};
  Events after = {};
};

/// Returns at once. The body runs on a CPU worker when `after` and the earlier conflicting uses of
/// the views that it holds by value (View or RawView, also inside containers) have finished. The
/// views then point into `device`'s memory. The body may block. The event is done when the body has
/// returned and its stream is idle; an exception fails it. Jobs do not order each other,
/// but take turns on a device that has little memory to share.
Event submit_job(Device device, const std::function<void(Job&)>& body, const JobOptions& options);

}  // namespace runnel::detail
