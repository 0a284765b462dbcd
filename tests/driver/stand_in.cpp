#include "stand_in.hpp"

#include <sys/mman.h>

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
#include "stand_in_kernel.hpp"

// The driver's handles point to these.
struct CUctx_st {
  int gpu;
  unsigned long long id = 0;  // Of the context, which a reset changes.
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
  int gpu;
};

struct Machine {
  std::mutex mutex;  // Guards the rest.
  std::array<CUctx_st, gpu_count> primaries{{{0, 1}, {1, 2}, {2, 3}, {3, 4}}};
  std::set<int> retained;
  std::set<int> destroyed;   // Reset, and not yet revived.
  std::set<CUgraph> graphs;  // A reset leaves them to nobody.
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
thread_local unsigned long long pushed_id =
    0;  // Of the thread's outermost pushed context, when pushed.

CUcontext& current() { return context_stack.at(context_depth); }
bool is_default(CUstream stream) { return reinterpret_cast<std::uintptr_t>(stream) <= 2; }
int gpu_of(CUstream stream) { return is_default(stream) ? current()->gpu : stream->gpu; }
void* pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }  // NOLINT

template <class T, class Value>
CUresult give(T* place, Value value) {
  *place = value;
  return CUDA_SUCCESS;
}

[[noreturn]] void die_of(std::string_view function) {
  std::fprintf(stderr, "%s was given something that a reset had destroyed\n", function.data());
  std::abort();
}

const Allocation* allocation_at(CUdeviceptr address) {
  auto found = machine().memory.upper_bound(address);
  if (found == machine().memory.begin()) return nullptr;
  --found;
  return address - found->first < found->second.bytes ? &found->second : nullptr;
}

CUresult allocate(CUdeviceptr* address, std::size_t bytes) {
  if (bytes > gpu_bytes) return CUDA_ERROR_OUT_OF_MEMORY;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
  *address = reinterpret_cast<CUdeviceptr>(memory);
  machine().memory[*address] = {bytes, CU_MEMORYTYPE_DEVICE, current()->gpu};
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
    machine().destroyed.erase(device - first_handle);
    machine().calls.back().gpus.insert(device - first_handle);
    return give(context, &machine().primaries.at(device - first_handle));
  };
  api.cuCtxGetDevice = [](CUdevice* device) {
    return current() ? give(device, first_handle + current()->gpu) : CUDA_ERROR_INVALID_CONTEXT;
  };
  api.cuCtxGetCurrent = [](CUcontext* context) { return give(context, current()); };
  api.cuCtxGetId = [](CUcontext context, unsigned long long* id) {
    if (context == nullptr) context = current();
    if (context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
    return machine().destroyed.contains(context->gpu) ? CUDA_ERROR_CONTEXT_IS_DESTROYED
                                                      : give(id, context->id);
  };
  api.cuCtxSetCurrent = [](CUcontext context) { return give(&current(), context); };
  api.cuCtxPushCurrent = [](CUcontext context) {
    if (context_depth == 0) pushed_id = context->id;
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
  api.cuMemAlloc = [](CUdeviceptr* address, std::size_t bytes) { return allocate(address, bytes); };
  api.cuMemAllocManaged = [](CUdeviceptr* address, std::size_t bytes, unsigned) {
    return allocate(address, bytes);
  };
  api.cuMemHostGetDevicePointer = [](CUdeviceptr* address, void* memory, unsigned) {
    const auto same = reinterpret_cast<CUdeviceptr>(memory);
    return allocation_at(same) != nullptr ? give(address, same) : CUDA_ERROR_INVALID_VALUE;
  };
  api.cuMemFree = [](CUdeviceptr address) {
    const auto freed = machine().memory.extract(address);
    if (freed.empty()) die_of("cuMemFree");
    munmap(pointer(address), freed.mapped().bytes);
    return CUDA_SUCCESS;
  };
  api.cuMemHostRegister = [](void* memory, std::size_t bytes, unsigned) {
    machine().memory[reinterpret_cast<CUdeviceptr>(memory)] = {bytes, CU_MEMORYTYPE_HOST,
                                                               current()->gpu};
    return CUDA_SUCCESS;
  };
  api.cuMemHostUnregister = [](void* memory) {
    if (machine().memory.erase(reinterpret_cast<CUdeviceptr>(memory)) == 0)
      die_of("cuMemHostUnregister");
    return CUDA_SUCCESS;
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
    const Allocation* known = allocation_at(address);
    return give(static_cast<unsigned*>(*values), known != nullptr ? unsigned{known->type} : 0U);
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
    return give(graph, *machine().graphs.insert(new CUgraph_st{*current()}).first);
  };
  api.cuGraphAddKernelNode = [](CUgraphNode* node, CUgraph graph, const CUgraphNode*, std::size_t,
                                const CUDA_KERNEL_NODE_PARAMS* kernel) {
    graph->work.push_back(bind_kernel(kernel->func, kernel->kernelParams));
    return give(node, &graph->nodes.emplace_back(CUgraphNode_st{graph->work.size() - 1}));
  };
  api.cuGraphInstantiateWithFlags = [](CUgraphExec* executable, CUgraph graph, unsigned long long) {
    machine().graphs.insert(*executable = new CUgraphExec_st{*graph});
    return CUDA_SUCCESS;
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
    machine().graphs.erase(graph);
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
  constexpr std::array free_of_it{"cuInit",   "cuGetError", "cuDevice",  "cuCtxGetCurrent",
                                  "cuCtxSet", "cuCtxPush",  "cuPointer", "cuCtxGetDevice",
                                  "cuThread", "cuCtxGetId", "cuCtxPop"};
  return std::none_of(free_of_it.begin(), free_of_it.end(),
                      [&](const char* start) { return function.starts_with(start); });
}

/// Returns whether the argument is a handle that a reset has destroyed.
template <class Argument>
bool note_handle(Call& call, Argument argument) {
  if constexpr (std::is_same_v<Argument, const CUlaunchConfig*>) {
    return note_handle(call, argument->hStream);
  } else if constexpr (std::is_pointer_v<Argument> && std::is_convertible_v<Argument, CUcontext>) {
    if (reinterpret_cast<std::uintptr_t>(argument) <= 2) return false;
    call.gpus.insert(argument->gpu);
    return argument->id != machine().primaries.at(argument->gpu).id;
  } else {
    return false;
  }
}

template <class... Arguments>
CUresult intercept(std::string_view function, CUresult (*behave)(Arguments...),
                   Arguments... arguments) {
  Machine& all = machine();
  const std::lock_guard guard(all.mutex);
  Call& call = all.calls.emplace_back(Call{function, {}, std::this_thread::get_id(), CUDA_SUCCESS});
  if ((int{note_handle(call, arguments)} + ... + 0) > 0) {
    // No caller can rule out a reset between its look at the context and its next few calls.
    const bool overtaken = context_depth > 0 && pushed_id != context_stack[1]->id;
    if (!overtaken) die_of(function);
    return call.result = CUDA_ERROR_CONTEXT_IS_DESTROYED;
  }
  if (needs_context(function)) {
    if (current() == nullptr) return call.result = CUDA_ERROR_INVALID_CONTEXT;
    call.gpus.insert(current()->gpu);
    if (all.destroyed.contains(current()->gpu))
      return call.result = CUDA_ERROR_CONTEXT_IS_DESTROYED;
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
#define STAND_IN_FIND(name, version)                          \
  if (symbol == #name && wanted_version == (version)) {       \
    using Pointer = decltype(Driver::name);                   \
    const Pointer entry = [](auto... arguments) -> CUresult { \
      return intercept(#name, model().name, arguments...);    \
    };                                                        \
    return reinterpret_cast<void*>(entry);                    \
  }
  RUNNEL_DRIVER_FUNCTIONS(STAND_IN_FIND)
  RUNNEL_OPTIONAL_DRIVER_FUNCTIONS(STAND_IN_FIND)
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
  machine().destroyed.erase(gpu);
  current() = &machine().primaries.at(gpu);
}

void reset(int gpu) {
  const std::lock_guard guard(machine().mutex);
  machine().primaries.at(gpu).id += gpu_count;
  machine().destroyed.insert(gpu);
  machine().lost.erase(gpu);
  std::erase_if(machine().memory, [gpu](const auto& entry) {
    const auto& [address, allocation] = entry;
    if (allocation.gpu != gpu) return false;
    // Unmapping would let a later allocation take the address, and hide a stale use.
    if (allocation.type == CU_MEMORYTYPE_DEVICE)
      mprotect(pointer(address), allocation.bytes, PROT_NONE);
    return true;
  });
}

int pinned_by(const void* address) {
  const std::lock_guard guard(machine().mutex);
  const Allocation* known = allocation_at(reinterpret_cast<CUdeviceptr>(address));
  return known != nullptr && known->type == CU_MEMORYTYPE_HOST ? known->gpu : -1;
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
