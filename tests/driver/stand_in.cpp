#include "stand_in.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>

#include "backend/cuda/driver.hpp"

// The driver's handles point to these.
struct CUctx_st {
  int gpu;
};
struct CUstream_st : CUctx_st {};
struct CUevent_st : CUctx_st {
  std::chrono::steady_clock::time_point stamp = {};
};
struct CUgraphNode_st {
  std::size_t place;
};
struct CUgraph_st : CUctx_st {
  std::deque<CUgraphNode_st> nodes;
  std::vector<std::function<void()>> work;
};
struct CUgraphExec_st : CUgraph_st {};

namespace stand_in {
namespace {

using runnel::detail::Driver;

constexpr std::size_t gpu_bytes = std::size_t{1} << 30;
/// A CUdevice need not equal its ordinal.
constexpr CUdevice first_handle = 40;

struct Allocation {
  std::size_t bytes;
  CUmemorytype type;
};

struct Machine {
  std::mutex mutex;  // Guards the rest.
  std::array<CUctx_st, gpu_count> primaries{{{0}, {1}, {2}, {3}}};
  std::set<int> retained;
  std::deque<CUstream_st> streams;
  std::deque<CUevent_st> events;
  std::map<CUdeviceptr, Allocation> memory;
  std::vector<Call> calls;
  bool busy = false;
  std::chrono::nanoseconds clock_lead{};
  int calls_to_failure = 0;
  CUresult failure = CUDA_SUCCESS;
  std::string failing_function;
  std::set<int> lost;
};

/// Runnel's helper threads outlive static destructors.
Machine& machine() {
  static auto* const only = new Machine;
  return *only;
}

// The first context is the null one. Exit handlers call the driver, so this has no destructor.
thread_local std::array<CUcontext, 64> context_stack{};
thread_local std::size_t context_depth = 0;

CUcontext& current() { return context_stack.at(context_depth); }
bool is_default(CUstream stream) { return reinterpret_cast<std::uintptr_t>(stream) <= 2; }
int gpu_of(CUstream stream) { return is_default(stream) ? current()->gpu : stream->gpu; }
void* pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }  // NOLINT

template <class T, class Value>
CUresult give(T* place, Value value) {
  *place = value;
  return CUDA_SUCCESS;
}

CUresult allocate(CUdeviceptr* address, std::size_t bytes, CUmemorytype type) {
  if (bytes > gpu_bytes) return CUDA_ERROR_OUT_OF_MEMORY;
  *address = reinterpret_cast<CUdeviceptr>(std::aligned_alloc(256, (bytes + 255) / 256 * 256));
  machine().memory[*address] = {bytes, type};
  return CUDA_SUCCESS;
}

std::function<void()> bind_kernel(CUfunction function, void** arguments) {
  return reinterpret_cast<Kernel>(function)(arguments);
}

void model_devices(Driver& api) {
  api.cuGetErrorName = [](CUresult, const char** name) { return give(name, "STAND_IN_ERROR"); };
  api.cuGetErrorString = [](CUresult, const char** text) { return give(text, "the call failed"); };
  api.cuDeviceGetCount = [](int* count) { return give(count, gpu_count); };
  api.cuDeviceGet = [](CUdevice* device, int ordinal) {
    return ordinal < gpu_count ? give(device, first_handle + ordinal) : CUDA_ERROR_INVALID_DEVICE;
  };
  api.cuDeviceGetName = [](char* name, int length, CUdevice device) {
    std::snprintf(name, length, "Stand-in %d", device - first_handle);
    return CUDA_SUCCESS;
  };
  api.cuDeviceGetAttribute = [](int* value, CUdevice_attribute, CUdevice) {
    return give(value, 1);
  };
  api.cuDeviceTotalMem = [](std::size_t* bytes, CUdevice) { return give(bytes, gpu_bytes); };
  api.cuDevicePrimaryCtxRetain = [](CUcontext* context, CUdevice device) {
    machine().retained.insert(device - first_handle);
    machine().calls.back().gpus.insert(device - first_handle);
    return give(context, &machine().primaries.at(device - first_handle));
  };
  api.cuCtxGetDevice = [](CUdevice* device) {
    return current() ? give(device, first_handle + current()->gpu) : CUDA_ERROR_INVALID_CONTEXT;
  };
  api.cuCtxGetCurrent = [](CUcontext* context) { return give(context, current()); };
  api.cuCtxSetCurrent = [](CUcontext context) { return give(&current(), context); };
  api.cuCtxPushCurrent = [](CUcontext context) {
    return give(&context_stack.at(++context_depth), context);
  };
  api.cuCtxPopCurrent = [](CUcontext* context) {
    return give(context, context_stack.at(context_depth--));
  };
}

void model_streams(Driver& api) {
  api.cuStreamCreateWithPriority = [](CUstream* stream, unsigned, int) {
    return give(stream, &machine().streams.emplace_back(CUstream_st{*current()}));
  };
  api.cuStreamGetCtx = [](CUstream stream, CUcontext* context) {
    return give(context, &machine().primaries.at(gpu_of(stream)));
  };
  api.cuEventCreate = [](CUevent* event, unsigned) {
    return give(event, &machine().events.emplace_back(CUevent_st{*current()}));
  };
  api.cuEventRecord = [](CUevent event, CUstream stream) {
    event->stamp = std::chrono::steady_clock::now() + machine().clock_lead;
    return event->gpu == gpu_of(stream) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
  };
  api.cuEventElapsedTime = [](float* milliseconds, CUevent start, CUevent end) {
    return give(milliseconds,
                std::chrono::duration<float, std::milli>(end->stamp - start->stamp).count());
  };
  const auto query = [](auto) { return machine().busy ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS; };
  api.cuStreamQuery = query;
  api.cuEventQuery = query;
}

void model_memory(Driver& api) {
  api.cuMemAlloc = [](CUdeviceptr* address, std::size_t bytes) {
    return allocate(address, bytes, CU_MEMORYTYPE_DEVICE);
  };
  api.cuMemAllocManaged = [](CUdeviceptr* address, std::size_t bytes, unsigned) {
    return allocate(address, bytes, CU_MEMORYTYPE_DEVICE);
  };
  api.cuMemHostAlloc = [](void** memory, std::size_t bytes, unsigned) {
    CUdeviceptr address = 0;
    const CUresult result = allocate(&address, bytes, CU_MEMORYTYPE_HOST);
    *memory = pointer(address);
    return result;
  };
  api.cuMemFree = [](CUdeviceptr address) {
    if (machine().memory.erase(address) == 0) return CUDA_ERROR_INVALID_VALUE;
    std::free(pointer(address));
    return CUDA_SUCCESS;
  };
  api.cuMemHostRegister = [](void* memory, std::size_t bytes, unsigned) {
    machine().memory[reinterpret_cast<CUdeviceptr>(memory)] = {bytes, CU_MEMORYTYPE_HOST};
    return CUDA_SUCCESS;
  };
  api.cuMemHostUnregister = [](void* memory) {
    const bool known = machine().memory.erase(reinterpret_cast<CUdeviceptr>(memory)) > 0;
    return known ? CUDA_SUCCESS : CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
  };
  api.cuMemGetInfo = [](std::size_t* free, std::size_t* total) {
    return give(free, *total = gpu_bytes);
  };
  api.cuMemcpyAsync = [](CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream) {
    std::memcpy(pointer(to), pointer(from), bytes);
    return CUDA_SUCCESS;
  };
  api.cuMemsetD8Async = [](CUdeviceptr to, unsigned char value, std::size_t bytes, CUstream) {
    std::memset(pointer(to), value, bytes);
    return CUDA_SUCCESS;
  };
  api.cuPointerGetAttributes = [](unsigned count, CUpointer_attribute* asked, void** values,
                                  CUdeviceptr address) {
    if (count != 1 || *asked != CU_POINTER_ATTRIBUTE_MEMORY_TYPE) return CUDA_ERROR_NOT_SUPPORTED;
    auto found = machine().memory.upper_bound(address);
    const bool known = found != machine().memory.begin() &&
                       (--found, address - found->first < found->second.bytes);
    return give(static_cast<unsigned*>(*values), known ? unsigned{found->second.type} : 0U);
  };
}

void model_kernels(Driver& api) {
  api.cuFuncGetAttribute = [](int* value, CUfunction_attribute which, CUfunction) {
    return give(value, which == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0);
  };
  api.cuLaunchKernelEx = [](const CUlaunchConfig* config, CUfunction function, void** arguments,
                            void**) {
    if (gpu_of(config->hStream) != current()->gpu) return CUDA_ERROR_INVALID_HANDLE;
    bind_kernel(function, arguments)();
    return CUDA_SUCCESS;
  };
  api.cuGraphCreate = [](CUgraph* graph, unsigned) {
    return give(graph, new CUgraph_st{*current()});
  };
  api.cuGraphAddKernelNode = [](CUgraphNode* node, CUgraph graph, const CUgraphNode*, std::size_t,
                                const CUDA_KERNEL_NODE_PARAMS* kernel) {
    graph->work.push_back(bind_kernel(kernel->func, kernel->kernelParams));
    return give(node, &graph->nodes.emplace_back(CUgraphNode_st{graph->work.size() - 1}));
  };
  api.cuGraphInstantiateWithFlags = [](CUgraphExec* executable, CUgraph graph, unsigned long long) {
    return give(executable, new CUgraphExec_st{*graph});
  };
  api.cuGraphExecKernelNodeSetParams = [](CUgraphExec executable, CUgraphNode node,
                                          const CUDA_KERNEL_NODE_PARAMS* kernel) {
    return give(&executable->work.at(node->place), bind_kernel(kernel->func, kernel->kernelParams));
  };
  api.cuGraphLaunch = [](CUgraphExec executable, CUstream) {
    for (const auto& work : executable->work) work();
    return CUDA_SUCCESS;
  };
  const auto destroy = [](auto* graph) {
    delete graph;
    return CUDA_SUCCESS;
  };
  api.cuGraphDestroy = destroy;
  api.cuGraphExecDestroy = destroy;
}

/// What each function does beyond being recorded. Those that are null do nothing.
const Driver& model() {
  static const Driver functions = [] {
    Driver api;
    model_devices(api);
    model_streams(api);
    model_memory(api);
    model_kernels(api);
    return api;
  }();
  return functions;
}

bool needs_context(std::string_view function) {
  constexpr std::array free_of_it{"cuInit",          "cuGetError",     "cuDevice",
                                  "cuCtxGetCurrent", "cuCtxSet",       "cuCtxPush",
                                  "cuPointer",       "cuCtxGetDevice", "cuThread"};
  return std::none_of(free_of_it.begin(), free_of_it.end(),
                      [&](const char* start) { return function.starts_with(start); });
}

template <class Argument>
void note_handle(Call& call, Argument argument) {
  if constexpr (std::is_pointer_v<Argument> && std::is_convertible_v<Argument, CUcontext>) {
    if (reinterpret_cast<std::uintptr_t>(argument) > 2) call.gpus.insert(argument->gpu);
  }
}

template <class... Arguments>
CUresult intercept(std::string_view function, CUresult (*behave)(Arguments...),
                   Arguments... arguments) {
  Machine& all = machine();
  const std::lock_guard guard(all.mutex);
  Call& call = all.calls.emplace_back(Call{function, {}, std::this_thread::get_id(), CUDA_SUCCESS});
  (note_handle(call, arguments), ...);
  if (needs_context(function)) {
    if (current() == nullptr) return call.result = CUDA_ERROR_INVALID_CONTEXT;
    call.gpus.insert(current()->gpu);
    if (all.lost.contains(current()->gpu)) return call.result = CUDA_ERROR_ILLEGAL_ADDRESS;
  }
  const bool counts = all.failing_function.empty() || all.failing_function == function;
  if (counts && all.calls_to_failure > 0 && --all.calls_to_failure == 0) {
    if (all.failure == CUDA_ERROR_ILLEGAL_ADDRESS)
      all.lost.insert(call.gpus.begin(), call.gpus.end());
    return call.result = all.failure;
  }
  return behave == nullptr ? CUDA_SUCCESS : call.result = behave(arguments...);
}

void* find_function(std::string_view symbol, int wanted_version) {
#define STAND_IN_FIND(name, version)                                         \
  if (symbol == #name && wanted_version == (version)) {                      \
    const decltype(Driver::name) entry = [](auto... arguments) -> CUresult { \
      return intercept(#name, model().name, arguments...);                   \
    };                                                                       \
    return reinterpret_cast<void*>(entry);                                   \
  }
  RUNNEL_DRIVER_FUNCTIONS(STAND_IN_FIND)
  RUNNEL_OPTIONAL_DRIVER_FUNCTIONS(STAND_IN_FIND)
  RUNNEL_CONTEXT_FENCE_FUNCTIONS(STAND_IN_FIND)
#undef STAND_IN_FIND
  return nullptr;
}

}  // namespace

std::vector<Call> calls() {
  const std::lock_guard guard(machine().mutex);
  return machine().calls;
}

int count_calls(std::string_view function) {
  const std::vector<Call> all = calls();
  return static_cast<int>(std::count_if(
      all.begin(), all.end(), [&](const Call& call) { return call.function == function; }));
}

std::set<int> touched_gpus() {
  std::set<int> gpus;
  for (const Call& call : calls()) gpus.insert(call.gpus.begin(), call.gpus.end());
  return gpus;
}

std::set<int> contexts() {
  const std::lock_guard guard(machine().mutex);
  return machine().retained;
}

void make_current(int gpu) {
  const std::lock_guard guard(machine().mutex);
  machine().retained.insert(gpu);
  current() = &machine().primaries.at(gpu);
}

int current_gpu() { return current() == nullptr ? -1 : current()->gpu; }

void fail_call(int n, CUresult result, std::string_view function) {
  const std::lock_guard guard(machine().mutex);
  machine().calls_to_failure = n;
  machine().failure = result;
  machine().failing_function = function;
}

bool has_failed_a_call() {
  const std::lock_guard guard(machine().mutex);
  return machine().failure != CUDA_SUCCESS && machine().calls_to_failure == 0;
}

void advance_gpu_clock(std::chrono::nanoseconds lead) {
  const std::lock_guard guard(machine().mutex);
  machine().clock_lead += lead;
}

void set_busy(bool busy) {
  const std::lock_guard guard(machine().mutex);
  machine().busy = busy;
}

}  // namespace stand_in

CUresult cuDriverGetVersion(int* driverVersion) {  // NOLINT(readability-identifier-naming)
  return stand_in::give(driverVersion, CUDA_VERSION);
}

// NOLINTNEXTLINE(readability-identifier-naming,
// readability-inconsistent-declaration-parameter-name)
CUresult cuGetProcAddress_v2(const char* symbol, void** function, int version, cuuint64_t /*flags*/,
                             CUdriverProcAddressQueryResult* /*status*/) {
  return stand_in::give(function, stand_in::find_function(symbol, version));
}
