// The HIP runtime, loaded at run time.
#pragma once

// This leaves out the templates that share their names with some of the functions.
#define __HIP_DISABLE_CPP_FUNCTIONS__  // NOLINT
#include <hip/hip_runtime_api.h>

#include <string>

namespace runnel::detail {

#define RUNNEL_HIP_FUNCTIONS(X)         \
  X(hipInit)                            \
  X(hipGetLastError)                    \
  X(hipGetErrorName)                    \
  X(hipGetErrorString)                  \
  X(hipGetDeviceCount)                  \
  X(hipGetDevice)                       \
  X(hipSetDevice)                       \
  X(hipDeviceGet)                       \
  X(hipDeviceGetName)                   \
  X(hipDeviceTotalMem)                  \
  X(hipDeviceGetAttribute)              \
  X(hipDeviceSynchronize)               \
  X(hipDeviceGetStreamPriorityRange)    \
  X(hipThreadExchangeStreamCaptureMode) \
  X(hipStreamCreateWithPriority)        \
  X(hipStreamGetDevice)                 \
  X(hipStreamIsCapturing)               \
  X(hipStreamEndCapture)                \
  X(hipStreamQuery)                     \
  X(hipStreamSynchronize)               \
  X(hipStreamWaitEvent)                 \
  X(hipEventCreateWithFlags)            \
  X(hipEventDestroy)                    \
  X(hipEventRecord)                     \
  X(hipEventQuery)                      \
  X(hipEventSynchronize)                \
  X(hipEventElapsedTime)                \
  X(hipMalloc)                          \
  X(hipMallocManaged)                   \
  X(hipFree)                            \
  X(hipHostMalloc)                      \
  X(hipHostFree)                        \
  X(hipHostRegister)                    \
  X(hipHostUnregister)                  \
  X(hipMemGetInfo)                      \
  X(hipMemPrefetchAsync)                \
  X(hipMemcpyAsync)                     \
  X(hipMemsetAsync)                     \
  X(hipPointerGetAttribute)             \
  X(hipPointerGetAttributes)            \
  X(hipFuncGetAttributes)               \
  X(hipLaunchKernel)                    \
  X(hipGraphCreate)                     \
  X(hipGraphDestroy)                    \
  X(hipGraphAddKernelNode)              \
  X(hipGraphInstantiateWithFlags)       \
  X(hipGraphExecKernelNodeSetParams)    \
  X(hipGraphLaunch)                     \
  X(hipGraphExecDestroy)

struct HipRuntime {
  // The header gives this one templates in any case.
  hipError_t (*occupancy)(int* blocks, const void* kernel, int block, std::size_t shared) = nullptr;
#define RUNNEL_DECLARE(name) decltype(&::name) name = nullptr;
  RUNNEL_HIP_FUNCTIONS(RUNNEL_DECLARE)
#undef RUNNEL_DECLARE
};

/// Fills in the table. Returns what went wrong, if anything.
std::string load_hip(HipRuntime& table);

/// Loads the runtime on the first call. Null if it cannot be loaded, or has no such function.
void* find_hip_function(const char* name);

}  // namespace runnel::detail
