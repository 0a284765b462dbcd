// Takes the place of the CUDA primitives in a build without CUDA.

#include "core/errors.hpp"
#include "partition/primitives.hpp"

namespace runnel::detail {

const Primitives& cuda_primitives() {
  throw_error(ErrorCode::unsupported, "partitioning: this build of Runnel has no CUDA support");
}

}  // namespace runnel::detail
