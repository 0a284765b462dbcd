// CUB's algorithms for a whole device, or hipCUB's under the same name. Empty unless a GPU's
// compiler compiles it.
#pragma once

#include <climits>

#include "runnel/detail/gpu_runtime.hpp"

#ifdef RUNNEL_GPU_COMPILER

#ifdef RUNNEL_HIP
#include <hipcub/device/device_radix_sort.hpp>
#include <hipcub/device/device_scan.hpp>
#include <hipcub/device/device_select.hpp>
#else
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <cub/version.cuh>
#endif

namespace runnel::detail {

// The most that a scan or a selection may have. Older versions of both cut the count to 32 bits,
// and rocPRIM divides a longer scan into parts that read back what a scan in place has overwritten.
#ifdef RUNNEL_HIP
namespace cub = ::hipcub;
constexpr Index most_cub_items = INT_MAX;
#else
constexpr Index most_cub_items = CUB_VERSION < 200800 ? INT_MAX : INT64_MAX;
#endif

}  // namespace runnel::detail

#endif
