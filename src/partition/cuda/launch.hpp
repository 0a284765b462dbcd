#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

#include "runnel/detail/set_table.hpp"

namespace runnel::detail {

/// Enqueues the kernel with this number in AllKernels.
cudaError_t launch_on_gpu(cudaStream_t stream, std::size_t number, const void* kernel, Count count);

}  // namespace runnel::detail
