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
#define hipErrorNotSupported cudaErrorNotSupported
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
#define __ballot(condition) __ballot_sync(~0U, condition)
#define __shfl(...) __shfl_sync(~0U, __VA_ARGS__)
#define __shfl_up(...) __shfl_up_sync(~0U, __VA_ARGS__)
#define __shfl_down(...) __shfl_down_sync(~0U, __VA_ARGS__)
#define __shfl_xor(...) __shfl_xor_sync(~0U, __VA_ARGS__)
#define __builtin_amdgcn_wave_barrier() __syncwarp()
#define __builtin_amdgcn_fence(order, scope) static_cast<void>(0)
