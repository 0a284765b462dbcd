#include "backend/gpu/platform.hpp"
#include "core/errors.hpp"

namespace runnel::detail {

GpuPlatform::GpuPlatform()
    : why_none("Runnel was built without CUDA; install the toolkit and build it again") {}

std::optional<int> callers_gpu() { return std::nullopt; }

std::unique_ptr<Backend> make_gpu_backend(Device device) {
  throw_error(ErrorCode::unsupported, "{}: {}", device.id(), gpu_platform().why_none);
}

}  // namespace runnel::detail
