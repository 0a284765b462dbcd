// The way into the CUDA backend. A build without CUDA links absent.cpp in place of the rest.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backend/backend.hpp"

namespace runnel::detail {

struct Driver;

/// The CUDA driver and the GPUs that it finds.
struct CudaPlatform {
  /// Loads the driver. In a build without CUDA it only sets `why_none`.
  CudaPlatform();

  std::shared_ptr<const Driver> functions;  ///< Null in a build without CUDA.
  std::vector<DeviceInfo> devices;
  std::string why_none;
};

/// Loads the driver on the first call. Creates no context.
const CudaPlatform& cuda_platform();

/// The ordinal of the GPU whose context is current on this thread. On a thread that has none, such
/// as a worker, it is the last that an earlier call found the program to have made current.
std::optional<int> callers_gpu();

std::unique_ptr<Backend> make_cuda_backend(Device device);

}  // namespace runnel::detail
