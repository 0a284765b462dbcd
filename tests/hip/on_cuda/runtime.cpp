// A HIP runtime library, with AMD's interface, that passes each of the backend's calls on to
// CUDA's. With ONE_MEMORY set, it says that the GPU has one memory with the host.
// NOLINTBEGIN
#define ihipEvent_t CUevent_st
#define ihipStream_t CUstream_st
#define __HIP_DISABLE_CPP_FUNCTIONS__
// NOLINTEND
#include <cuda.h>
#include <hip/hip_runtime_api.h>

#include <climits>
#include <cstdlib>

// The two runtimes give some names, such as dim3, to types of their own.
namespace nvidia {
#include <cuda_runtime_api.h>
}
using namespace nvidia;

namespace {

constexpr int most_shared_bytes = 64 << 10;  // As on an MI300.

hipError_t to_hip(cudaError_t error) { return static_cast<hipError_t>(error); }
cudaGraph_t to_cuda(hipGraph_t graph) { return reinterpret_cast<cudaGraph_t>(graph); }
cudaGraphExec_t to_cuda(hipGraphExec_t graph) { return reinterpret_cast<cudaGraphExec_t>(graph); }
nvidia::dim3 to_cuda(::dim3 shape) { return {shape.x, shape.y, shape.z}; }

cudaKernelNodeParams to_cuda(const hipKernelNodeParams& node) {
  return {node.func,           to_cuda(node.gridDim), to_cuda(node.blockDim),
          node.sharedMemBytes, node.kernelParams,     node.extra};
}

}  // namespace

// Flags and the numbers of errors are the same in both, apart from those that are named here.
// NOLINTBEGIN(*-identifier-naming,*-parameter-name)
extern "C" {

hipError_t hipInit(unsigned flags) { return static_cast<hipError_t>(cuInit(flags)); }
hipError_t hipGetLastError() { return to_hip(cudaGetLastError()); }
const char* hipGetErrorName(hipError_t error) {
  return cudaGetErrorName(static_cast<cudaError_t>(error));
}
const char* hipGetErrorString(hipError_t error) {
  return cudaGetErrorString(static_cast<cudaError_t>(error));
}

hipError_t hipGetDeviceCount(int* count) { return to_hip(cudaGetDeviceCount(count)); }
hipError_t hipGetDevice(int* ordinal) { return to_hip(cudaGetDevice(ordinal)); }
hipError_t hipSetDevice(int ordinal) { return to_hip(cudaSetDevice(ordinal)); }
hipError_t hipDeviceSynchronize() { return to_hip(cudaDeviceSynchronize()); }
hipError_t hipDeviceGet(hipDevice_t* device, int ordinal) {
  return static_cast<hipError_t>(cuDeviceGet(device, ordinal));
}
hipError_t hipDeviceGetName(char* name, int length, hipDevice_t device) {
  return static_cast<hipError_t>(cuDeviceGetName(name, length, device));
}
hipError_t hipDeviceTotalMem(size_t* bytes, hipDevice_t device) {
  return static_cast<hipError_t>(cuDeviceTotalMem(bytes, device));
}
hipError_t hipDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return to_hip(cudaDeviceGetStreamPriorityRange(least, greatest));
}

hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int ordinal) {
  const auto get = [&](cudaDeviceAttr same) {
    return to_hip(cudaDeviceGetAttribute(value, same, ordinal));
  };
  switch (attribute) {
    case hipDeviceAttributeMultiprocessorCount:
      return get(cudaDevAttrMultiProcessorCount);
    case hipDeviceAttributeMaxSharedMemoryPerBlock:
      *value = most_shared_bytes;
      return hipSuccess;
    case hipDeviceAttributeConcurrentManagedAccess:
      return get(cudaDevAttrConcurrentManagedAccess);
    case hipDeviceAttributeIntegrated:
    case hipDeviceAttributeCanUseHostPointerForRegisteredMem:  // ROCm gives these one answer.
      *value = std::getenv("ONE_MEMORY") != nullptr ? 1 : 0;
      return hipSuccess;
    default:
      return hipErrorInvalidValue;
  }
}

hipError_t hipStreamCreateWithPriority(hipStream_t* stream, unsigned flags, int priority) {
  return to_hip(cudaStreamCreateWithPriority(stream, flags, priority));
}
hipError_t hipStreamGetDevice(hipStream_t stream, hipDevice_t* device) {
  int ordinal = 0;
  const cudaError_t error = cudaStreamGetDevice(stream, &ordinal);
  return error == cudaSuccess ? hipDeviceGet(device, ordinal) : to_hip(error);
}
hipError_t hipStreamQuery(hipStream_t stream) { return to_hip(cudaStreamQuery(stream)); }
hipError_t hipStreamSynchronize(hipStream_t stream) {
  return to_hip(cudaStreamSynchronize(stream));
}
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags) {
  return to_hip(cudaStreamWaitEvent(stream, event, flags));
}
hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode) {
  return to_hip(
      cudaThreadExchangeStreamCaptureMode(reinterpret_cast<cudaStreamCaptureMode*>(mode)));
}
hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
  return to_hip(cudaStreamIsCapturing(stream, reinterpret_cast<cudaStreamCaptureStatus*>(status)));
}
hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph) {
  return to_hip(cudaStreamEndCapture(stream, reinterpret_cast<cudaGraph_t*>(graph)));
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
  return to_hip(cudaEventCreateWithFlags(event, flags & ~hipEventReleaseToSystem));
}
hipError_t hipEventDestroy(hipEvent_t event) { return to_hip(cudaEventDestroy(event)); }
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  return to_hip(cudaEventRecord(event, stream));
}
hipError_t hipEventQuery(hipEvent_t event) { return to_hip(cudaEventQuery(event)); }
hipError_t hipEventSynchronize(hipEvent_t event) { return to_hip(cudaEventSynchronize(event)); }
hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t end) {
  return to_hip(cudaEventElapsedTime(milliseconds, start, end));
}

hipError_t hipMalloc(void** memory, size_t bytes) { return to_hip(cudaMalloc(memory, bytes)); }
hipError_t hipMallocManaged(void** memory, size_t bytes, unsigned flags) {
  return to_hip(cudaMallocManaged(memory, bytes, flags));
}
hipError_t hipFree(void* memory) { return to_hip(cudaFree(memory)); }
hipError_t hipHostMalloc(void** memory, size_t bytes, unsigned flags) {
  return to_hip(cudaHostAlloc(memory, bytes, flags & ~hipHostMallocCoherent));
}
hipError_t hipHostFree(void* memory) { return to_hip(cudaFreeHost(memory)); }
hipError_t hipHostRegister(void* memory, size_t bytes, unsigned flags) {
  return to_hip(cudaHostRegister(memory, bytes, flags));
}
hipError_t hipHostUnregister(void* memory) { return to_hip(cudaHostUnregister(memory)); }
hipError_t hipMemGetInfo(size_t* free, size_t* total) {
  return to_hip(cudaMemGetInfo(free, total));
}
hipError_t hipMemsetAsync(void* to, int value, size_t bytes, hipStream_t stream) {
  return to_hip(cudaMemsetAsync(to, value, bytes, stream));
}
hipError_t hipMemcpyAsync(void* to, const void* from, size_t bytes, hipMemcpyKind kind,
                          hipStream_t stream) {
  return to_hip(cudaMemcpyAsync(to, from, bytes, static_cast<cudaMemcpyKind>(kind), stream));
}
hipError_t hipMemPrefetchAsync(const void* memory, size_t bytes, int ordinal, hipStream_t stream) {
  return to_hip(
      cudaMemPrefetchAsync(memory, bytes, {cudaMemLocationTypeDevice, ordinal}, 0, stream));
}

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* memory) {
  cudaPointerAttributes found{};
  const cudaError_t error = cudaPointerGetAttributes(&found, memory);
  if (error == cudaSuccess && found.type == cudaMemoryTypeUnregistered) return hipErrorInvalidValue;
  attributes->type = static_cast<hipMemoryType>(found.type);
  return to_hip(error);
}

hipError_t hipPointerGetAttribute(void* value, hipPointer_attribute attribute,
                                  hipDeviceptr_t memory) {
  if (attribute != HIP_POINTER_ATTRIBUTE_BUFFER_ID) return hipErrorNotSupported;
  CUpointer_attribute same = CU_POINTER_ATTRIBUTE_BUFFER_ID;
  const CUresult result =
      cuPointerGetAttributes(1, &same, &value, reinterpret_cast<CUdeviceptr>(memory));
  const bool is_unknown = result == CUDA_SUCCESS && *static_cast<unsigned long long*>(value) == 0;
  return is_unknown ? hipErrorInvalidValue : static_cast<hipError_t>(result);
}

hipError_t hipFuncGetAttributes(hipFuncAttributes* attributes, const void* kernel) {
  cudaFuncAttributes found{};
  const cudaError_t error = cudaFuncGetAttributes(&found, kernel);
  attributes->maxThreadsPerBlock = found.maxThreadsPerBlock;
  attributes->sharedSizeBytes = found.sharedSizeBytes;
  if (error != cudaSuccess) return to_hip(error);
  // HIP gives a kernel all that unasked.
  return to_hip(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                     most_shared_bytes - static_cast<int>(found.sharedSizeBytes)));
}
hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel, int block,
                                                        size_t shared) {
  return to_hip(cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, block, shared));
}
hipError_t hipLaunchKernel(const void* kernel, ::dim3 grid, ::dim3 block, void** arguments,
                           size_t shared, hipStream_t stream) {
  if (size_t{grid.x} * block.x > UINT_MAX) return hipErrorInvalidConfiguration;
  return to_hip(cudaLaunchKernel(kernel, to_cuda(grid), to_cuda(block), arguments, shared, stream));
}

hipError_t hipGraphCreate(hipGraph_t* graph, unsigned flags) {
  return to_hip(cudaGraphCreate(reinterpret_cast<cudaGraph_t*>(graph), flags));
}
hipError_t hipGraphDestroy(hipGraph_t graph) { return to_hip(cudaGraphDestroy(to_cuda(graph))); }
hipError_t hipGraphAddKernelNode(hipGraphNode_t* node, hipGraph_t graph,
                                 const hipGraphNode_t* after, size_t count,
                                 const hipKernelNodeParams* kernel) {
  const cudaKernelNodeParams same = to_cuda(*kernel);
  return to_hip(cudaGraphAddKernelNode(reinterpret_cast<cudaGraphNode_t*>(node), to_cuda(graph),
                                       reinterpret_cast<const cudaGraphNode_t*>(after), count,
                                       &same));
}
hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* executable, hipGraph_t graph,
                                        unsigned long long flags) {
  return to_hip(cudaGraphInstantiateWithFlags(reinterpret_cast<cudaGraphExec_t*>(executable),
                                              to_cuda(graph), flags));
}
hipError_t hipGraphExecKernelNodeSetParams(hipGraphExec_t executable, hipGraphNode_t node,
                                           const hipKernelNodeParams* kernel) {
  const cudaKernelNodeParams same = to_cuda(*kernel);
  return to_hip(cudaGraphExecKernelNodeSetParams(to_cuda(executable),
                                                 reinterpret_cast<cudaGraphNode_t>(node), &same));
}
hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
  return to_hip(cudaGraphLaunch(to_cuda(executable), stream));
}
hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
  return to_hip(cudaGraphExecDestroy(to_cuda(executable)));
}

}  // extern "C"
// NOLINTEND(*-identifier-naming,*-parameter-name)
