// What <hip/hip_runtime.h> gives a file with kernels, as far as Runnel uses it, for nvcc.
#pragma once

#include <cuda_runtime.h>

#ifdef __CUDA_ARCH__
#define __HIP_DEVICE_COMPILE__ 1
#endif

#define hipError_t cudaError_t
#define hipSuccess cudaSuccess
#define hipErrorInvalidDeviceFunction cudaErrorInvalidDeviceFunction
#define hipErrorMemoryAllocation cudaErrorMemoryAllocation
#define hipErrorNotReady cudaErrorNotReady
#define hipGetErrorName cudaGetErrorName
#define hipGetErrorString cudaGetErrorString
#define hipGetLastError cudaGetLastError
#define hipPeekAtLastError cudaPeekAtLastError
#define hipLaunchKernel cudaLaunchKernel
#define hipMemcpyAsync cudaMemcpyAsync
#define hipMemcpyDefault cudaMemcpyDefault
#define hipMemsetAsync cudaMemsetAsync
#define hipSetDevice cudaSetDevice
#define hipErrorNoBinaryForGpu cudaErrorNoKernelImageForDevice

// A wavefront's lanes keep in step by themselves, and a warp's only when they are told to.
#define HIP_SHUFFLE(name)                                               \
  template <class Integer>                                              \
  __device__ Integer name(Integer value, unsigned by, unsigned width) { \
    return name##_sync(~0U, value, by, width);                          \
  }
HIP_SHUFFLE(__shfl)
HIP_SHUFFLE(__shfl_up)
HIP_SHUFFLE(__shfl_down)
HIP_SHUFFLE(__shfl_xor)
#define __ballot(condition) __ballot_sync(~0U, condition)
#define __builtin_amdgcn_wave_barrier() __syncwarp()
#define __builtin_amdgcn_fence(order, scope) static_cast<void>(0)
