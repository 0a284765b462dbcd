// The way into the CUDA backend. A build without CUDA links absent.cpp in place of the rest.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backend/backend.hpp"

namespace runnel::detail {

struct CudaPlatform {
  std::vector<DeviceInfo> devices;
  std::string why_none;
};

/// Loads the driver on the first call. Creates no context.
const CudaPlatform& cuda_platform();

std::unique_ptr<Backend> make_cuda_backend(Device device);

}  // namespace runnel::detail
