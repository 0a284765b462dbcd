#include "backend/cuda/platform.hpp"

#include "core/process.hpp"
#include "core/sync.hpp"

namespace runnel::detail {

const CudaPlatform& cuda_platform() {
  const CudaPlatform& platform = immortal<CudaPlatform>();
  // A child that is forked from here on cannot use the GPU.
  if (!platform.devices.empty() && !is_forked_child()) enter_runtime();
  return platform;
}

}  // namespace runnel::detail
