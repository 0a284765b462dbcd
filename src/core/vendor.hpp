// What is known of this build's GPUs without loading their driver. A build without any speaks of
// CUDA.
#pragma once

#include "runnel/device.hpp"

namespace runnel::detail::vendor {

#ifdef RUNNEL_HIP
constexpr DeviceKind kind = DeviceKind::hip;
constexpr const char* id = "hip";  ///< It begins devices' ids, and the runtime's functions.
constexpr const char* platform = "HIP";
constexpr const char* driver = "the HIP runtime";
constexpr const char* compiler = "HIP's compiler";
constexpr const char* why_no_cupti = "HIP has nothing in CUPTI's place";
constexpr const char* other_id = "cuda";
constexpr const char* why_not_other = "this build of Runnel is for HIP, and so has no CUDA";
/// Whether to ask if a GPU has one memory with the host.
constexpr bool may_share_memory = true;
/// Kernels can use page-locked memory in place only if the runtime has allocated it. What is locked
/// afterwards may have another address on the GPU.
constexpr bool allocates_pinned = true;
#else
constexpr DeviceKind kind = DeviceKind::cuda;
constexpr const char* id = "cuda";
constexpr const char* platform = "CUDA";
constexpr const char* driver = "the NVIDIA driver";
constexpr const char* compiler = "nvcc";
constexpr const char* why_no_cupti = "Runnel was built without CUPTI's headers";
constexpr const char* other_id = "hip";
constexpr const char* why_not_other = "Runnel was built without HIP; build it with -DRUNNEL_HIP=ON";
constexpr bool may_share_memory = false;
constexpr bool allocates_pinned = false;
#endif

}  // namespace runnel::detail::vendor
