#include "backend/gpu/platform.hpp"

#include "core/process.hpp"
#include "core/sync.hpp"

namespace runnel::detail {

const GpuPlatform& gpu_platform() {
  const GpuPlatform& platform = immortal<GpuPlatform>();
  // A child that is forked from here on cannot use the GPU.
  if (!platform.devices.empty() && !is_forked_child()) enter_runtime();
  return platform;
}

}  // namespace runnel::detail
