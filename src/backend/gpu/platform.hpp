// The way into the GPU backend. A build without one links absent.cpp in place of the rest.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backend/backend.hpp"

namespace runnel::detail {

struct GpuCalls;

/// The vendor's library and the GPUs that it finds.
struct GpuPlatform {
  /// Loads it. In a build without a GPU backend it only sets `why_none`.
  GpuPlatform();

  std::shared_ptr<const GpuCalls> calls;  ///< Null in such a build.
  std::vector<DeviceInfo> devices;
  std::string why_none;
};

/// Loads the driver on the first call. Creates no context.
const GpuPlatform& gpu_platform();

/// The ordinal of the GPU whose context is current on this thread. On a thread that has none, such
/// as a worker, it is the last that an earlier call found the program to have made current.
std::optional<int> callers_gpu();

std::unique_ptr<Backend> make_gpu_backend(Device device);

}  // namespace runnel::detail
