// Takes the place of a GPU's primitives in a build without kernels.

#include "core/errors.hpp"
#include "partition/primitives.hpp"

namespace runnel::detail {

const Primitives& gpu_primitives() {
  throw_error(ErrorCode::unsupported, "partitioning: this build of Runnel has no kernels for GPUs");
}

}  // namespace runnel::detail
