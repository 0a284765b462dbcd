// The CUDA driver, loaded at run time.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include <string>

namespace runnel::detail {

// The version selects a function's signature, so each is pinned rather than taken from the toolkit.
#define RUNNEL_DRIVER_FUNCTIONS(X)                     \
  X(cuInit, 2000)                                      \
  X(cuGetErrorName, 6000)                              \
  X(cuGetErrorString, 6000)                            \
  X(cuDeviceGet, 2000)                                 \
  X(cuDeviceGetCount, 2000)                            \
  X(cuDeviceGetName, 2000)                             \
  X(cuDeviceGetAttribute, 2000)                        \
  X(cuDeviceTotalMem, 3020)                            \
  X(cuDevicePrimaryCtxRetain, 7000)                    \
  X(cuCtxGetDevice, 2000)                              \
  X(cuCtxGetCurrent, 4000)                             \
  X(cuCtxGetId, 12000)                                 \
  X(cuCtxSetCurrent, 4000)                             \
  X(cuCtxSynchronize, 2000)                            \
  X(cuCtxPushCurrent, 4000)                            \
  X(cuCtxPopCurrent, 4000)                             \
  X(cuCtxGetStreamPriorityRange, 5050)                 \
  X(cuThreadExchangeStreamCaptureMode, 10010)          \
  X(cuStreamCreateWithPriority, 5050)                  \
  X(cuStreamGetCtx, 9020)                              \
  X(cuStreamGetFlags, 5050)                            \
  X(cuStreamEndCapture, 10000)                         \
  X(cuStreamIsCapturing, 10000)                        \
  X(cuStreamQuery, 2000)                               \
  X(cuStreamSynchronize, 2000)                         \
  X(cuStreamWaitEvent, 3020)                           \
  X(cuStreamWaitValue64, 11070)                        \
  X(cuEventCreate, 2000)                               \
  X(cuEventDestroy, 4000)                              \
  X(cuEventRecord, 2000)                               \
  X(cuEventSynchronize, 2000)                          \
  X(cuEventElapsedTime, 2000)                          \
  X(cuEventQuery, 2000)                                \
  X(cuMemAlloc, 3020)                                  \
  X(cuMemAllocManaged, 6000)                           \
  X(cuMemPrefetchAsync, 8000)                          \
  X(cuMemFree, 3020)                                   \
  X(cuMemGetInfo, 3020)                                \
  X(cuMemHostGetDevicePointer, 3020)                   \
  X(cuMemHostRegister, 6050)                           \
  X(cuMemHostUnregister, 4000)                         \
  X(cuMemcpyAsync, 4000)                               \
  X(cuMemsetD8Async, 3020)                             \
  X(cuPointerGetAttributes, 7000)                      \
  X(cuFuncGetAttribute, 2020)                          \
  X(cuFuncSetAttribute, 9000)                          \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050) \
  X(cuLaunchKernelEx, 11060)                           \
  X(cuGraphCreate, 10000)                              \
  X(cuGraphDestroy, 10000)                             \
  X(cuGraphAddKernelNode, 12000)                       \
  X(cuGraphInstantiateWithFlags, 11040)                \
  X(cuGraphExecKernelNodeSetParams, 12000)             \
  X(cuGraphExecDestroy, 10000)                         \
  X(cuGraphLaunch, 10000)

// These are null where the driver is too old for them. The last two came with CUDA 12.5, and serve
// a build with an older toolkit too.
#define RUNNEL_OPTIONAL_DRIVER_FUNCTIONS(X) \
  X(cuGraphAddDependencies, 12030) X(cuCtxRecordEvent, 12050) X(cuCtxWaitEvent, 12050)
using PFN_cuCtxRecordEvent_v12050 = CUresult (*)(CUcontext, CUevent);
using PFN_cuCtxWaitEvent_v12050 = CUresult (*)(CUcontext, CUevent);

struct Driver {
#define RUNNEL_DECLARE(name, version) PFN_##name##_v##version name = nullptr;
  RUNNEL_DRIVER_FUNCTIONS(RUNNEL_DECLARE)
  RUNNEL_OPTIONAL_DRIVER_FUNCTIONS(RUNNEL_DECLARE)
#undef RUNNEL_DECLARE
};

/// Fills in the table. Returns what went wrong, if anything.
std::string load_driver(Driver& table);

}  // namespace runnel::detail
