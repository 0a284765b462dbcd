// The GPU backend's table of calls, over the CUDA driver.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "backend/cuda/driver.hpp"
#include "backend/gpu/calls.hpp"

namespace runnel::detail {
namespace {

Driver cu;

static_assert(static_cast<CUresult>(Status::out_of_memory) == CUDA_ERROR_OUT_OF_MEMORY &&
              static_cast<CUresult>(Status::illegal_state) == CUDA_ERROR_ILLEGAL_STATE &&
              static_cast<CUresult>(Status::not_ready) == CUDA_ERROR_NOT_READY &&
              static_cast<CUresult>(Status::context_destroyed) == CUDA_ERROR_CONTEXT_IS_DESTROYED);

Status status_of(CUresult result) { return static_cast<Status>(result); }
CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }
CUcontext handle_of(const NativeContext& context) { return static_cast<CUcontext>(context.handle); }
CUgraph handle_of(NativeGraph* graph) { return reinterpret_cast<CUgraph>(graph); }
CUgraphNode handle_of(NativeNode* node) { return reinterpret_cast<CUgraphNode>(node); }
CUgraphExec handle_of(NativeExecutable* graph) { return reinterpret_cast<CUgraphExec>(graph); }

/// Calls `call(&address)`, and gives that as a pointer.
template <class T, class Call>
Status get_pointer(T** pointer, const Call& call) {
  CUdeviceptr address = 0;
  const CUresult result = call(&address);
  *pointer = reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
  return status_of(result);
}

/// Calls `call(device)`. A CUdevice need not equal its ordinal.
template <class Call>
Status with_device(int ordinal, const Call& call) {
  CUdevice device = 0;
  const CUresult result = cu.cuDeviceGet(&device, ordinal);
  return status_of(result == CUDA_SUCCESS ? call(device) : result);
}

void add_errors(GpuCalls& calls) {
  calls.describe = [](Status status) {
    const auto result = static_cast<CUresult>(status);
    const char* name = nullptr;
    const char* meaning = nullptr;
    cu.cuGetErrorName(result, &name);
    cu.cuGetErrorString(result, &meaning);
    if (name == nullptr || meaning == nullptr) return fmt::format("error {}", +result);
    return fmt::format("{} ({})", meaning, name);
  };
  // After these cuda.h says that the process must be restarted. Older toolkits lack some names.
  calls.is_lasting = [](Status status) {
    constexpr std::array codes{214, 226, 700, 702, 709, 710, 714, 715,
                               716, 717, 718, 719, 721, 810, 911};
    return std::ranges::find(codes, static_cast<int>(status)) != codes.end();
  };
}

void add_devices(GpuCalls& calls) {
  calls.count_gpus = [](int* count) {
    const CUresult result = cu.cuInit(0);
    return status_of(result == CUDA_SUCCESS ? cu.cuDeviceGetCount(count) : result);
  };
  calls.describe_gpu = [](int ordinal, DeviceInfo* info) {
    return with_device(ordinal, [&](CUdevice device) {
      std::array<char, 256> name{};
      const CUresult result = cu.cuDeviceGetName(name.data(), name.size(), device);
      info->name = name.data();
      return result == CUDA_SUCCESS ? cu.cuDeviceTotalMem(&info->memory_bytes, device) : result;
    });
  };
  calls.query_limits = [](int ordinal, GpuLimits* limits) {
    return with_device(ordinal, [&](CUdevice device) {
      CUresult result = CUDA_SUCCESS;
      const auto get = [&](CUdevice_attribute attribute) {
        int value = 0;
        if (result == CUDA_SUCCESS) result = cu.cuDeviceGetAttribute(&value, attribute, device);
        return value;
      };
      *limits = {get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
                 get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
                 get(CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS) != 0,
                 get(CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM) != 0,
                 get(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS) != 0};
      return result;
    });
  };
  calls.current_gpu = [] {
    // With no context, asking for its device is an error, which compute-sanitizer would report.
    CUcontext context = nullptr;
    cu.cuCtxGetCurrent(&context);
    CUdevice current = 0;
    if (context == nullptr || cu.cuCtxGetDevice(&current) != CUDA_SUCCESS) return -1;
    CUdevice gpu = 0;
    for (int ordinal = 0; cu.cuDeviceGet(&gpu, ordinal) == CUDA_SUCCESS; ++ordinal) {
      if (gpu == current) return ordinal;
    }
    return -1;
  };
}

void add_contexts(GpuCalls& calls) {
  calls.open_context = [](NativeContext* context) {
    return with_device(context->ordinal, [&](CUdevice device) {
      CUcontext handle = nullptr;
      const CUresult result = cu.cuDevicePrimaryCtxRetain(&handle, device);
      context->handle = handle;
      return result;
    });
  };
  calls.identify = [](const NativeContext& context, unsigned long long* id) {
    const CUresult result = cu.cuCtxGetId(handle_of(context), id);
    return result == CUDA_ERROR_INVALID_CONTEXT ? Status::context_destroyed : status_of(result);
  };
  calls.is_bound = [](const NativeContext& context) {
    CUcontext current = nullptr;
    cu.cuCtxGetCurrent(&current);
    return current == context.handle;
  };
  calls.is_current = [](const NativeContext& /*context*/, unsigned long long id) {
    unsigned long long current = 0;
    return cu.cuCtxGetId(nullptr, &current) == CUDA_SUCCESS && current == id;
  };
  calls.bind = [](const NativeContext& context) {
    return status_of(cu.cuCtxSetCurrent(handle_of(context)));
  };
  calls.push_context = [](const NativeContext& context, int* /*outer*/) {
    return status_of(cu.cuCtxPushCurrent(handle_of(context)));
  };
  calls.pop_context = [](int /*outer*/) {
    CUcontext popped = nullptr;
    return status_of(cu.cuCtxPopCurrent(&popped));
  };
  calls.synchronize_context = [] { return status_of(cu.cuCtxSynchronize()); };
  if (cu.cuCtxRecordEvent == nullptr || cu.cuCtxWaitEvent == nullptr) return;
  calls.record_context = [](const NativeContext& context, CUevent event) {
    return status_of(cu.cuCtxRecordEvent(handle_of(context), event));
  };
  calls.hold_context = [](const NativeContext& context, CUevent event) {
    return status_of(cu.cuCtxWaitEvent(handle_of(context), event));
  };
}

void add_streams(GpuCalls& calls) {
  calls.legacy_stream = CU_STREAM_LEGACY;
  calls.per_thread_stream = CU_STREAM_PER_THREAD;
  calls.make_stream = [](CUstream* stream, Priority priority) {
    int least = 0;
    int greatest = 0;
    const CUresult result = cu.cuCtxGetStreamPriorityRange(&least, &greatest);
    if (result != CUDA_SUCCESS) return status_of(result);
    return status_of(cu.cuStreamCreateWithPriority(stream, CU_STREAM_NON_BLOCKING,
                                                   level_of(priority, least, greatest)));
  };
  calls.owns_stream = [](const NativeContext& context, CUstream stream, bool* owns) {
    CUcontext owner = nullptr;
    const CUresult result = cu.cuStreamGetCtx(stream, &owner);
    *owns = result == CUDA_SUCCESS && owner == context.handle;
    return result == CUDA_ERROR_INVALID_HANDLE ? Status::success : status_of(result);
  };
  calls.is_independent = [](CUstream stream, bool* is) {
    unsigned flags = 0;
    const CUresult result = cu.cuStreamGetFlags(stream, &flags);
    *is = (flags & CU_STREAM_NON_BLOCKING) != 0;
    return status_of(result);
  };
  calls.query_stream = [](CUstream stream) { return status_of(cu.cuStreamQuery(stream)); };
  calls.synchronize_stream = [](CUstream stream) {
    return status_of(cu.cuStreamSynchronize(stream));
  };
  calls.map_word = [](std::uint64_t** on_gpu, std::uint64_t* word) {
    return get_pointer(on_gpu,
                       [&](CUdeviceptr* to) { return cu.cuMemHostGetDevicePointer(to, word, 0); });
  };
  // NOLINTNEXTLINE(readability-non-const-parameter)
  calls.wait_for_word = [](CUstream stream, std::uint64_t* on_gpu, std::uint64_t least) {
    return status_of(
        cu.cuStreamWaitValue64(stream, address_of(on_gpu), least, CU_STREAM_WAIT_VALUE_GEQ));
  };
}

void add_captures(GpuCalls& calls) {
  calls.relaxed_capture = CU_STREAM_CAPTURE_MODE_RELAXED;
  calls.swap_capture_mode = [](int* number) {
    auto mode = static_cast<CUstreamCaptureMode>(*number);
    const CUresult result = cu.cuThreadExchangeStreamCaptureMode(&mode);
    *number = mode;
    return status_of(result);
  };
  calls.query_capture = [](CUstream stream, Capturing* capturing) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    const CUresult result = cu.cuStreamIsCapturing(stream, &status);
    if (result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)
      *capturing = Capturing::through_another_stream;
    if (status != CU_STREAM_CAPTURE_STATUS_NONE) *capturing = Capturing::yes;
    return status_of(result);
  };
  calls.discard_capture = [](CUstream stream) {
    CUgraph graph = nullptr;
    const CUresult result = cu.cuStreamEndCapture(stream, &graph);
    return status_of(result == CUDA_SUCCESS ? cu.cuGraphDestroy(graph) : result);
  };
}

void add_events(GpuCalls& calls) {
  calls.make_event = [](CUevent* event, Timing timing) {
    return status_of(
        cu.cuEventCreate(event, timing == Timing::on ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING));
  };
  calls.destroy_event = [](CUevent event) { return status_of(cu.cuEventDestroy(event)); };
  calls.record_event = [](CUevent event, CUstream stream) {
    return status_of(cu.cuEventRecord(event, stream));
  };
  calls.wait_for_event = [](CUstream stream, CUevent event) {
    return status_of(cu.cuStreamWaitEvent(stream, event, 0));
  };
  calls.query_event = [](CUevent event) { return status_of(cu.cuEventQuery(event)); };
  calls.synchronize_event = [](CUevent event) { return status_of(cu.cuEventSynchronize(event)); };
  calls.time_between = [](float* milliseconds, CUevent start, CUevent end) {
    return status_of(cu.cuEventElapsedTime(milliseconds, start, end));
  };
}

void add_memory(GpuCalls& calls) {
  calls.allocate = [](void** memory, std::size_t bytes) {
    return get_pointer(memory, [&](CUdeviceptr* to) { return cu.cuMemAlloc(to, bytes); });
  };
  calls.allocate_managed = [](void** memory, std::size_t bytes) {
    return get_pointer(memory, [&](CUdeviceptr* to) {
      return cu.cuMemAllocManaged(to, bytes, CU_MEM_ATTACH_GLOBAL);
    });
  };
  calls.free = [](void* memory) { return status_of(cu.cuMemFree(address_of(memory))); };
  calls.free_bytes = [](std::size_t* free) {
    std::size_t total = 0;
    return status_of(cu.cuMemGetInfo(free, &total));
  };
  calls.register_memory = [](void* memory, std::size_t bytes) {
    constexpr unsigned flags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
    return status_of(cu.cuMemHostRegister(memory, bytes, flags));
  };
  calls.unregister_memory = [](void* memory) { return status_of(cu.cuMemHostUnregister(memory)); };
  calls.memory_type = [](const void* memory, MemoryType* type) {
    // The singular form of this call refuses pageable memory, and needs a context.
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned found = 0;
    void* value = &found;
    const CUresult result = cu.cuPointerGetAttributes(1, &attribute, &value, address_of(memory));
    if (found != 0) *type = found == CU_MEMORYTYPE_DEVICE ? MemoryType::device : MemoryType::other;
    return status_of(result);
  };
  calls.migrate = [](const void* memory, std::size_t bytes, int ordinal, CUstream stream) {
    return with_device(ordinal, [&](CUdevice device) {
      return cu.cuMemPrefetchAsync(address_of(memory), bytes, device, stream);
    });
  };
  calls.copy = [](void* to, const void* from, std::size_t bytes, CUstream stream) {
    return status_of(cu.cuMemcpyAsync(address_of(to), address_of(from), bytes, stream));
  };
  calls.fill = [](void* to, std::byte value, std::size_t bytes, CUstream stream) {
    return status_of(
        cu.cuMemsetD8Async(address_of(to), static_cast<unsigned char>(value), bytes, stream));
  };
}

void add_kernels(GpuCalls& calls) {
  calls.prepare_kernel = [](void* kernel, const GpuLimits& gpu, bool runs_teams,
                            KernelLimits* limits) {
    auto* const function = static_cast<CUfunction>(kernel);
    CUresult result = CUDA_SUCCESS;
    const auto get = [&](CUfunction_attribute attribute) {
      int value = 0;
      if (result == CUDA_SUCCESS) result = cu.cuFuncGetAttribute(&value, attribute, function);
      return value;
    };
    if (runs_teams) {
      // Without this a block has 48 KiB. A launch still takes only what it asks for.
      const int most = gpu.most_shared_bytes - get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
      if (result != CUDA_SUCCESS) return status_of(result);
      result =
          cu.cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most);
    }
    // Code for an older architecture runs on a newer GPU too, but has no wait in it.
    *limits = {get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
               get(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES),
               get(CU_FUNC_ATTRIBUTE_PTX_VERSION) >= 90};
    return status_of(result);
  };
  calls.resident_blocks = [](int* blocks, void* kernel, int block) {
    return status_of(cu.cuOccupancyMaxActiveBlocksPerMultiprocessor(
        blocks, static_cast<CUfunction>(kernel), block, 0));
  };
  calls.launch = [](const LaunchShape& shape, CUstream stream, bool starts_early) {
    CUlaunchAttribute overlap{};
    overlap.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    overlap.value.programmaticStreamSerializationAllowed = 1;
    const CUlaunchConfig config{shape.grid,         1,      1,        shape.block,           1, 1,
                                shape.shared_bytes, stream, &overlap, starts_early ? 1U : 0U};
    return status_of(cu.cuLaunchKernelEx(&config, static_cast<CUfunction>(shape.function),
                                         shape.arguments, nullptr));
  };
}

CUDA_KERNEL_NODE_PARAMS parameters_of(const LaunchShape& shape) {
  return {static_cast<CUfunction>(shape.function),
          shape.grid,
          1,
          1,
          shape.block,
          1,
          1,
          shape.shared_bytes,
          shape.arguments};
}

void add_graphs(GpuCalls& calls) {
  calls.make_graph = [](NativeGraph** graph) {
    return status_of(cu.cuGraphCreate(reinterpret_cast<CUgraph*>(graph), 0));
  };
  calls.destroy_graph = [](NativeGraph* graph) {
    return status_of(cu.cuGraphDestroy(handle_of(graph)));
  };
  calls.add_node = [](NativeNode** node, NativeGraph* graph, std::span<NativeNode* const> after,
                      const LaunchShape& shape) {
    const CUDA_KERNEL_NODE_PARAMS parameters = parameters_of(shape);
    return status_of(cu.cuGraphAddKernelNode(reinterpret_cast<CUgraphNode*>(node), handle_of(graph),
                                             reinterpret_cast<const CUgraphNode*>(after.data()),
                                             after.size(), &parameters));
  };
  calls.instantiate = [](NativeExecutable** executable, NativeGraph* graph) {
    return status_of(cu.cuGraphInstantiateWithFlags(reinterpret_cast<CUgraphExec*>(executable),
                                                    handle_of(graph), 0));
  };
  calls.patch_node = [](NativeExecutable* executable, NativeNode* node, const LaunchShape& shape) {
    const CUDA_KERNEL_NODE_PARAMS parameters = parameters_of(shape);
    return status_of(
        cu.cuGraphExecKernelNodeSetParams(handle_of(executable), handle_of(node), &parameters));
  };
  calls.launch_graph = [](NativeExecutable* executable, CUstream stream) {
    return status_of(cu.cuGraphLaunch(handle_of(executable), stream));
  };
  calls.destroy_executable = [](NativeExecutable* executable) {
    return status_of(cu.cuGraphExecDestroy(handle_of(executable)));
  };
  if (cu.cuGraphAddDependencies == nullptr) return;
  calls.add_early_edge = [](NativeGraph* graph, NativeNode* from, NativeNode* to) {
    CUgraphEdgeData edge{};
    edge.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
    edge.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
    const std::array ends{handle_of(from), handle_of(to)};
    return status_of(
        cu.cuGraphAddDependencies(handle_of(graph), &ends.front(), &ends.back(), &edge, 1));
  };
}

}  // namespace

std::string load_gpu_calls(GpuCalls& calls) {
  if (std::string problem = load_driver(cu); !problem.empty()) return problem;
  for (const auto add : {add_errors, add_devices, add_contexts, add_streams, add_captures,
                         add_events, add_memory, add_kernels, add_graphs}) {
    add(calls);
  }
  calls.reuses_pending = true;
  calls.mpi_support_queries = {"MPIX_Query_cuda_support"};
  return {};
}

}  // namespace runnel::detail
