// The GPU backend's table of calls, over the HIP runtime. It counts only on what HIP's headers and
// manual promise.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "backend/gpu/calls.hpp"
#include "backend/hip/runtime.hpp"

namespace runnel::detail {
namespace {

HipRuntime hip;

static_assert(static_cast<hipError_t>(Status::out_of_memory) == hipErrorOutOfMemory &&
              static_cast<hipError_t>(Status::illegal_state) == hipErrorIllegalState &&
              static_cast<hipError_t>(Status::not_ready) == hipErrorNotReady &&
              static_cast<hipError_t>(Status::context_destroyed) == hipErrorContextIsDestroyed);

/// The program shares the runtime, and must not find Runnel's errors as its own last one.
Status status_of(hipError_t error) {
  // From version 7 that one is not kept, and the last error would be the program's own.
  const bool is_kept = error != hipSuccess && (error != hipErrorNotReady || HIP_VERSION_MAJOR < 7);
  if (is_kept) static_cast<void>(hip.hipGetLastError());
  return static_cast<Status>(error);
}

hipGraph_t handle_of(NativeGraph* graph) { return reinterpret_cast<hipGraph_t>(graph); }
hipGraphNode_t handle_of(NativeNode* node) { return reinterpret_cast<hipGraphNode_t>(node); }
hipGraphExec_t handle_of(NativeExecutable* graph) {
  return reinterpret_cast<hipGraphExec_t>(graph);
}

void add_errors(GpuCalls& calls) {
  calls.describe = [](Status status) {
    const auto error = static_cast<hipError_t>(status);
    return fmt::format("{} ({})", hip.hipGetErrorString(error), hip.hipGetErrorName(error));
  };
  calls.is_lasting = [](Status status) {
    constexpr std::array errors{
        hipErrorECCNotCorrectable,  hipErrorIllegalAddress, hipErrorLaunchTimeOut,
        hipErrorContextIsDestroyed, hipErrorAssert,         hipErrorLaunchFailure};
    return std::ranges::find(errors, static_cast<hipError_t>(status)) != errors.end();
  };
}

void add_devices(GpuCalls& calls) {
  calls.count_gpus = [](int* count) {
    hipError_t error = hip.hipGetDeviceCount(count);
    if (error == hipSuccess) error = hip.hipInit(0);
    const Status status = status_of(error);
    return error == hipErrorNoDevice ? Status::success : status;
  };
  calls.describe_gpu = [](int ordinal, DeviceInfo* info) {
    hipDevice_t device = 0;
    std::array<char, 256> name{};
    int is_integrated = 0;
    hipError_t error = hip.hipDeviceGet(&device, ordinal);
    if (error == hipSuccess) error = hip.hipDeviceGetName(name.data(), name.size(), device);
    if (error == hipSuccess) error = hip.hipDeviceTotalMem(&info->memory_bytes, device);
    if (error == hipSuccess) {
      error = hip.hipDeviceGetAttribute(&is_integrated, hipDeviceAttributeIntegrated, ordinal);
    }
    info->name = name.data();
    info->shares_memory = is_integrated != 0;
    return status_of(error);
  };
  calls.query_limits = [](int ordinal, GpuLimits* limits) {
    hipError_t error = hipSuccess;
    const auto get = [&](hipDeviceAttribute_t attribute) {
      int value = 0;
      if (error == hipSuccess) error = hip.hipDeviceGetAttribute(&value, attribute, ordinal);
      return value;
    };
    *limits = {
        .multiprocessors = get(hipDeviceAttributeMultiprocessorCount),
        .most_shared_bytes = get(hipDeviceAttributeMaxSharedMemoryPerBlock),
        .can_address_registered = get(hipDeviceAttributeCanUseHostPointerForRegisteredMem) != 0,
        .has_managed_memory = get(hipDeviceAttributeConcurrentManagedAccess) != 0};
    return status_of(error);
  };
}

int current_device() {
  int ordinal = 0;
  return status_of(hip.hipGetDevice(&ordinal)) == Status::success ? ordinal : -1;
}

Status push_device(const NativeContext& context, int* outer) {
  *outer = current_device();
  return status_of(hip.hipSetDevice(context.ordinal));
}

Status pop_device(int outer) {
  return outer < 0 ? Status::success : status_of(hip.hipSetDevice(outer));
}

Status identify_device(const NativeContext& context, unsigned long long* id) {
  *id = 0;  // Some versions write only its lower half.
  const hipError_t error =
      hip.hipPointerGetAttribute(id, HIP_POINTER_ATTRIBUTE_BUFFER_ID, context.handle);
  const Status status = status_of(error);
  return error == hipErrorInvalidValue ? Status::context_destroyed : status;
}

// HIP has a current device in a context's place. A reset frees all of a device's memory, so the
// handle is a small allocation, and the context's number is that allocation's.
void add_contexts(GpuCalls& calls) {
  calls.starts_on_first_gpu = true;
  calls.current_gpu = current_device;
  calls.push_context = push_device;
  calls.pop_context = pop_device;
  calls.identify = identify_device;
  calls.open_context = [](NativeContext* context) {
    int outer = 0;
    Status status = push_device(*context, &outer);
    if (status != Status::success) return status;
    status = status_of(hip.hipMalloc(&context->handle, 1));
    pop_device(outer);
    return status;
  };
  calls.is_bound = [](const NativeContext& context) { return current_device() == context.ordinal; };
  calls.is_current = [](const NativeContext& context, unsigned long long id) {
    unsigned long long now = 0;
    return current_device() == context.ordinal &&
           identify_device(context, &now) == Status::success && now == id;
  };
  calls.bind = [](const NativeContext& context) {
    return status_of(hip.hipSetDevice(context.ordinal));
  };
  calls.synchronize_context = [] { return status_of(hip.hipDeviceSynchronize()); };
}

void add_streams(GpuCalls& calls) {
  calls.per_thread_stream = hipStreamPerThread;
  calls.make_stream = [](hipStream_t* stream, Priority priority) {
    int least = 0;
    int greatest = 0;
    const hipError_t error = hip.hipDeviceGetStreamPriorityRange(&least, &greatest);
    if (error != hipSuccess) return status_of(error);
    return status_of(hip.hipStreamCreateWithPriority(stream, hipStreamNonBlocking,
                                                     level_of(priority, least, greatest)));
  };
  calls.owns_stream = [](const NativeContext& context, hipStream_t stream, bool* owns) {
    hipDevice_t own = 0;
    hipDevice_t owner = 0;
    hipError_t error = hip.hipDeviceGet(&own, context.ordinal);
    if (error == hipSuccess) error = hip.hipStreamGetDevice(stream, &owner);
    *owns = error == hipSuccess && owner == own;
    const Status status = status_of(error);
    // The second is what HIP says of a stream that has been destroyed.
    return error == hipErrorInvalidHandle || error == hipErrorContextIsDestroyed ? Status::success
                                                                                 : status;
  };
  calls.query_stream = [](hipStream_t stream) { return status_of(hip.hipStreamQuery(stream)); };
  calls.synchronize_stream = [](hipStream_t stream) {
    return status_of(hip.hipStreamSynchronize(stream));
  };
}

void add_captures(GpuCalls& calls) {
  calls.relaxed_capture = hipStreamCaptureModeRelaxed;
  calls.swap_capture_mode = [](int* number) {
    auto mode = static_cast<hipStreamCaptureMode>(*number);
    const hipError_t error = hip.hipThreadExchangeStreamCaptureMode(&mode);
    *number = mode;
    return status_of(error);
  };
  calls.query_capture = [](hipStream_t stream, Capturing* capturing) {
    hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
    const hipError_t error = hip.hipStreamIsCapturing(stream, &status);
    if (error == hipErrorStreamCaptureImplicit) *capturing = Capturing::through_another_stream;
    if (status != hipStreamCaptureStatusNone) *capturing = Capturing::yes;
    return status_of(error);
  };
  calls.discard_capture = [](hipStream_t stream) {
    hipGraph_t graph = nullptr;
    const hipError_t error = hip.hipStreamEndCapture(stream, &graph);
    return status_of(error == hipSuccess ? hip.hipGraphDestroy(graph) : error);
  };
}

void add_events(GpuCalls& calls) {
  calls.events_need_their_stream = true;
  // The host and other devices act on an event, so it releases memory to the whole system.
  calls.make_event = [](hipEvent_t* event, Timing timing) {
    return status_of(hip.hipEventCreateWithFlags(
        event,
        timing == Timing::on ? hipEventDefault : hipEventDisableTiming | hipEventReleaseToSystem));
  };
  calls.destroy_event = [](hipEvent_t event) { return status_of(hip.hipEventDestroy(event)); };
  calls.record_event = [](hipEvent_t event, hipStream_t stream) {
    // ROCm would take the other name of the null stream for an address when the event is used.
    return status_of(hip.hipEventRecord(event, stream == hipStreamLegacy ? nullptr : stream));
  };
  calls.wait_for_event = [](hipStream_t stream, hipEvent_t event) {
    return status_of(hip.hipStreamWaitEvent(stream, event, 0));
  };
  calls.query_event = [](hipEvent_t event) {
    const hipError_t error = hip.hipEventQuery(event);
    const Status status = status_of(error);
    // A capture has begun on the event's stream or on another thread, and will end.
    const bool is_put_off =
        error == hipErrorCapturedEvent || error == hipErrorStreamCaptureUnsupported;
    return is_put_off ? Status::not_ready : status;
  };
  calls.synchronize_event = [](hipEvent_t event) {
    return status_of(hip.hipEventSynchronize(event));
  };
  calls.time_between = [](float* milliseconds, hipEvent_t start, hipEvent_t end) {
    return status_of(hip.hipEventElapsedTime(milliseconds, start, end));
  };
}

void add_memory(GpuCalls& calls) {
  calls.allocate = [](void** memory, std::size_t bytes) {
    return status_of(hip.hipMalloc(memory, bytes));
  };
  calls.allocate_managed = [](void** memory, std::size_t bytes) {
    return status_of(hip.hipMallocManaged(memory, bytes, hipMemAttachGlobal));
  };
  calls.free = [](void* memory) { return status_of(hip.hipFree(memory)); };
  calls.allocate_pinned = [](void** memory, std::size_t bytes) {
    constexpr unsigned flags = hipHostMallocPortable | hipHostMallocMapped | hipHostMallocCoherent;
    return status_of(hip.hipHostMalloc(memory, bytes, flags));
  };
  calls.free_pinned = [](void* memory) { return status_of(hip.hipHostFree(memory)); };
  calls.free_bytes = [](std::size_t* free) {
    std::size_t total = 0;
    return status_of(hip.hipMemGetInfo(free, &total));
  };
  calls.register_memory = [](void* memory, std::size_t bytes) {
    return status_of(
        hip.hipHostRegister(memory, bytes, hipHostRegisterPortable | hipHostRegisterMapped));
  };
  calls.unregister_memory = [](void* memory) { return status_of(hip.hipHostUnregister(memory)); };
  // Pageable memory is an error by the header, and "unregistered" in some versions.
  calls.memory_type = [](const void* memory, MemoryType* type) {
    hipPointerAttribute_t found{};
    const hipError_t error = hip.hipPointerGetAttributes(&found, memory);
    if (error == hipSuccess && found.type != hipMemoryTypeUnregistered) {
      *type = found.type == hipMemoryTypeHost ? MemoryType::other : MemoryType::device;
    }
    const Status status = status_of(error);
    return error == hipErrorInvalidValue ? Status::success : status;
  };
  calls.migrate = [](const void* memory, std::size_t bytes, int ordinal, hipStream_t stream) {
    return status_of(hip.hipMemPrefetchAsync(memory, bytes, ordinal, stream));
  };
  calls.copy = [](void* to, const void* from, std::size_t bytes, hipStream_t stream) {
    return status_of(hip.hipMemcpyAsync(to, from, bytes, hipMemcpyDefault, stream));
  };
  calls.fill = [](void* to, std::byte value, std::size_t bytes, hipStream_t stream) {
    return status_of(hip.hipMemsetAsync(to, static_cast<int>(value), bytes, stream));
  };
}

void add_kernels(GpuCalls& calls) {
  calls.most_grid_threads = UINT32_MAX;
  calls.prepare_kernel = [](void* kernel, const GpuLimits& gpu, bool /*runs_teams*/,
                            KernelLimits* limits) {
    hipFuncAttributes found{};
    const hipError_t error = hip.hipFuncGetAttributes(&found, kernel);
    *limits = {found.maxThreadsPerBlock,
               gpu.most_shared_bytes - static_cast<int>(found.sharedSizeBytes)};
    return status_of(error);
  };
  calls.resident_blocks = [](int* blocks, void* kernel, int block) {
    return status_of(hip.occupancy(blocks, kernel, block, 0));
  };
  calls.launch = [](const LaunchShape& shape, hipStream_t stream, bool /*starts_early*/) {
    return status_of(hip.hipLaunchKernel(shape.function, shape.grid, shape.block, shape.arguments,
                                         shape.shared_bytes, stream));
  };
}

hipKernelNodeParams parameters_of(const LaunchShape& shape) {
  return {.blockDim = shape.block,
          .extra = nullptr,
          .func = shape.function,
          .gridDim = shape.grid,
          .kernelParams = shape.arguments,
          .sharedMemBytes = shape.shared_bytes};
}

void add_graphs(GpuCalls& calls) {
  // ROCm takes new room for the arguments at each patch, and frees it only with the executable.
  calls.most_patches = 2048;
  calls.make_graph = [](NativeGraph** graph) {
    return status_of(hip.hipGraphCreate(reinterpret_cast<hipGraph_t*>(graph), 0));
  };
  calls.destroy_graph = [](NativeGraph* graph) {
    return status_of(hip.hipGraphDestroy(handle_of(graph)));
  };
  calls.add_node = [](NativeNode** node, NativeGraph* graph, std::span<NativeNode* const> after,
                      const LaunchShape& shape) {
    const hipKernelNodeParams parameters = parameters_of(shape);
    return status_of(hip.hipGraphAddKernelNode(
        reinterpret_cast<hipGraphNode_t*>(node), handle_of(graph),
        reinterpret_cast<const hipGraphNode_t*>(after.data()), after.size(), &parameters));
  };
  calls.instantiate = [](NativeExecutable** executable, NativeGraph* graph) {
    return status_of(hip.hipGraphInstantiateWithFlags(reinterpret_cast<hipGraphExec_t*>(executable),
                                                      handle_of(graph), 0));
  };
  calls.patch_node = [](NativeExecutable* executable, NativeNode* node, const LaunchShape& shape) {
    const hipKernelNodeParams parameters = parameters_of(shape);
    return status_of(
        hip.hipGraphExecKernelNodeSetParams(handle_of(executable), handle_of(node), &parameters));
  };
  calls.launch_graph = [](NativeExecutable* executable, hipStream_t stream) {
    return status_of(hip.hipGraphLaunch(handle_of(executable), stream));
  };
  calls.destroy_executable = [](NativeExecutable* executable) {
    return status_of(hip.hipGraphExecDestroy(handle_of(executable)));
  };
}

}  // namespace

std::string load_gpu_calls(GpuCalls& calls) {
  if (std::string problem = load_hip(hip); !problem.empty()) return problem;
  for (const auto add : {add_errors, add_devices, add_contexts, add_streams, add_captures,
                         add_events, add_memory, add_kernels, add_graphs}) {
    add(calls);
  }
  calls.mpi_support_queries = {"MPIX_Query_rocm_support", "MPIX_Query_hip_support"};
  return {};
}

}  // namespace runnel::detail
