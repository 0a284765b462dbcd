#define __HIP_DISABLE_CPP_FUNCTIONS__  // NOLINT
#include "hip/stand_in.hpp"

#include <sys/mman.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "driver/stand_in_kernel.hpp"

// HIP's handles point to these.
// NOLINTBEGIN(*-identifier-naming,*-parameter-name)
struct ihipStream_t {
  int gpu;
  bool is_destroyed = false, is_capturing = false;
  std::deque<std::function<void()>> work = {};
  std::size_t done = 0;
};

namespace hip_stand_in {

/// The work that a stream had been given at some time.
struct Mark {
  ihipStream_t* stream = nullptr;
  std::size_t count = 0;

  [[nodiscard]] bool is_pending() const { return stream != nullptr && stream->done < count; }
};

}  // namespace hip_stand_in

struct ihipEvent_t {
  int gpu;
  hip_stand_in::Mark mark = {};
  std::chrono::steady_clock::time_point stamp = {};
};
struct hipGraphNode {
  std::size_t place;
};
struct ihipGraph {
  std::deque<hipGraphNode> nodes;
  std::vector<std::function<void()>> work;
};
struct hipGraphExec {
  std::vector<std::function<void()>> work;
  hip_stand_in::Mark launch = {};
  int patches = 0;
};

namespace hip_stand_in {
namespace {

constexpr std::size_t gpu_bytes = std::size_t{1} << 30;

struct Allocation {
  std::size_t bytes;
  hipMemoryType type;
  int gpu;
  bool is_registered;
  unsigned id;
};

struct Machine {
  std::recursive_mutex mutex;                            // Guards the rest. Kernels run under it.
  std::deque<ihipStream_t> streams{{0}, {1}, {2}, {3}};  // The null streams come first.
  std::deque<ihipEvent_t> events;
  std::set<void*> graphs;
  std::map<const std::byte*, Allocation> memory;
  std::map<std::string_view, int> calls;
  std::set<int> touched, lost;
  unsigned queries = 0, allocations = 0;
  int executables = 0, most_patches = 0, calls_to_failure = 0;
  hipError_t failure = hipSuccess;
  bool is_busy = false, shares_memory = false;
};

/// Runnel's helper threads outlive static destructors.
Machine& machine() {
  static auto* const only = new Machine;
  return *only;
}

thread_local int current = 0;
thread_local hipError_t last_error = hipSuccess;
constexpr int no_gpu = -1;

void require(bool condition, const char* rule) {
  if (condition) return;
  std::fprintf(stderr, "A rule of HIP's is broken: %s\n", rule);
  std::abort();
}

template <class T, class Value>
hipError_t give(T* place, Value value) {
  *place = value;
  return hipSuccess;
}

/// Counts a call that works on that GPU, and makes it unless it is to fail.
hipError_t call(std::string_view function, int gpu, const std::function<hipError_t()>& behave) {
  Machine& all = machine();
  const std::lock_guard guard(all.mutex);
  ++all.calls[function];
  if (gpu != no_gpu) all.touched.insert(gpu);
  if (all.lost.contains(gpu)) return last_error = hipErrorIllegalAddress;
  if (all.calls_to_failure > 0 && --all.calls_to_failure == 0) {
    if (all.failure == hipErrorIllegalAddress && gpu != no_gpu) all.lost.insert(gpu);
    return last_error = all.failure;
  }
  const hipError_t error = behave();
  return error == hipSuccess ? error : last_error = error;
}

ihipStream_t& resolve(hipStream_t stream) {
  const std::lock_guard guard(machine().mutex);
  require(stream == nullptr || !stream->is_destroyed, "the stream has been destroyed");
  return stream == nullptr ? machine().streams[current] : *stream;
}

Mark tail_of(ihipStream_t& stream) { return {&stream, stream.done + stream.work.size()}; }

hipError_t run_until(Mark mark) {
  for (; mark.is_pending(); ++mark.stream->done) {
    if (!machine().lost.contains(mark.stream->gpu)) mark.stream->work.front()();
    mark.stream->work.pop_front();
  }
  return hipSuccess;
}

/// Every other query finds that the work has not run.
hipError_t query(Mark mark) {
  require(mark.stream == nullptr || !(mark.stream->is_destroyed || mark.stream->is_capturing),
          "a query needs its stream, and spoils a capture");
  const bool is_late = mark.is_pending() && (machine().is_busy || ++machine().queries % 2 == 1);
  return is_late ? hipErrorNotReady : run_until(mark);
}

hipError_t run_all(int gpu) {
  for (ihipStream_t& stream : machine().streams) {
    if (stream.gpu == gpu) run_until(tail_of(stream));
  }
  return hipSuccess;
}

hipError_t enqueue(hipStream_t stream, std::function<void()> work) {
  resolve(stream).work.push_back(std::move(work));
  return hipSuccess;
}

const Allocation* allocation_at(const void* address) {
  const auto* const byte = static_cast<const std::byte*>(address);
  auto found = machine().memory.upper_bound(byte);
  if (found == machine().memory.begin()) return nullptr;
  --found;
  return byte < found->first + found->second.bytes ? &found->second : nullptr;
}

hipError_t list(void* memory, std::size_t bytes, hipMemoryType type, bool is_registered) {
  machine().memory[static_cast<std::byte*>(memory)] = {bytes, type, current, is_registered,
                                                       ++machine().allocations};
  return hipSuccess;
}

Allocation unlist(void* memory, bool is_on_host, bool is_registered) {
  run_all(current);
  const auto found = machine().memory.extract(static_cast<std::byte*>(memory));
  require(!found.empty() && (found.mapped().type == hipMemoryTypeHost) == is_on_host &&
              found.mapped().is_registered == is_registered,
          "memory goes back the way that it came");
  return found.mapped();
}

hipError_t allocate(void** memory, std::size_t bytes, hipMemoryType type) {
  if (bytes > gpu_bytes) return hipErrorOutOfMemory;
  *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return list(*memory, bytes, type, false);
}

hipError_t release(void* memory, bool is_on_host) {
  munmap(memory, unlist(memory, is_on_host, false).bytes);
  return hipSuccess;
}

std::function<void()> bind_kernel(const void* kernel, void** arguments) {
  return reinterpret_cast<stand_in::Kernel>(const_cast<void*>(kernel))(arguments);
}

template <class Graph>
hipError_t destroy(Graph* graph) {
  machine().graphs.erase(graph);
  delete graph;
  return hipSuccess;
}

/// Calls `use(machine())` under its lock.
template <class Use>
auto locked(const Use& use) {
  const std::lock_guard guard(machine().mutex);
  return use(machine());
}

}  // namespace

int count_calls(std::string_view function) {
  return locked([&](Machine& all) { return all.calls[function]; });
}
std::set<int> touched_gpus() {
  return locked([](Machine& all) { return all.touched; });
}
int live_executables() {
  return locked([](Machine& all) { return all.executables; });
}
int most_patches() {
  return locked([](Machine& all) { return all.most_patches; });
}
void share_memory_with_host() {
  locked([](Machine& all) { all.shares_memory = true; });
}
void set_busy(bool busy) {
  locked([&](Machine& all) { all.is_busy = busy; });
}

bool can_address(const void* memory) {
  return locked([&](Machine& all) {
    const Allocation* known = allocation_at(memory);
    return known != nullptr && (!known->is_registered || all.shares_memory);
  });
}

void reset(int gpu) {
  locked([&](Machine& all) {
    run_all(gpu);
    for (std::size_t place = gpu_count; place < all.streams.size(); ++place) {
      all.streams[place].is_destroyed |= all.streams[place].gpu == gpu;
    }
    std::erase_if(all.memory, [&](const auto& entry) {
      const auto& [address, allocation] = entry;
      const bool is_freed = allocation.gpu == gpu && !allocation.is_registered;
      if (is_freed) mprotect(const_cast<std::byte*>(address), allocation.bytes, PROT_NONE);
      return allocation.gpu == gpu;
    });
  });
}

void fail_call(int n, hipError_t error) {
  locked([&](Machine& all) {
    all.calls_to_failure = n;
    all.failure = error;
  });
}

bool has_failed_a_call() {
  return locked(
      [](Machine& all) { return all.failure != hipSuccess && all.calls_to_failure == 0; });
}

}  // namespace hip_stand_in

using namespace hip_stand_in;

#define ON_GPU(gpu, ...) call(__func__, gpu, [&]() -> hipError_t { return (__VA_ARGS__); })
#define ON_STREAM(...) ON_GPU(resolve(stream).gpu, __VA_ARGS__)

hipError_t hipGetLastError() { return std::exchange(last_error, hipSuccess); }
const char* hipGetErrorName(hipError_t /*error*/) { return "STAND_IN_ERROR"; }
const char* hipGetErrorString(hipError_t /*error*/) { return "the call failed"; }

hipError_t hipInit(unsigned /*flags*/) { return ON_GPU(no_gpu, hipSuccess); }
hipError_t hipGetDeviceCount(int* count) { return ON_GPU(no_gpu, give(count, gpu_count)); }
hipError_t hipGetDevice(int* ordinal) { return ON_GPU(no_gpu, give(ordinal, current)); }
hipError_t hipSetDevice(int ordinal) { return ON_GPU(no_gpu, give(&current, ordinal)); }
hipError_t hipDeviceGet(hipDevice_t* device, int ordinal) {
  return ON_GPU(no_gpu, give(device, ordinal));
}
hipError_t hipDeviceTotalMem(size_t* bytes, hipDevice_t /*device*/) {
  return ON_GPU(no_gpu, give(bytes, gpu_bytes));
}
hipError_t hipDeviceGetName(char* name, int length, hipDevice_t device) {
  return ON_GPU(no_gpu, std::snprintf(name, length, "Stand-in %d", device), hipSuccess);
}
hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int /*ordinal*/) {
  const bool is_of_one_memory = attribute == hipDeviceAttributeIntegrated ||
                                attribute == hipDeviceAttributeCanUseHostPointerForRegisteredMem;
  return ON_GPU(no_gpu, give(value, !is_of_one_memory || machine().shares_memory ? 1 : 0));
}
hipError_t hipDeviceSynchronize() { return ON_GPU(current, run_all(current)); }
hipError_t hipDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return ON_GPU(current, give(least, 1), give(greatest, -1));
}

hipError_t hipStreamCreateWithPriority(hipStream_t* stream, unsigned /*flags*/, int /*priority*/) {
  return ON_GPU(current, give(stream, &machine().streams.emplace_back(ihipStream_t{current})));
}
hipError_t hipStreamGetDevice(hipStream_t stream, hipDevice_t* device) {
  return ON_GPU(no_gpu, give(device, resolve(stream).gpu));
}
hipError_t hipStreamQuery(hipStream_t stream) { return ON_STREAM(query(tail_of(resolve(stream)))); }
hipError_t hipStreamSynchronize(hipStream_t stream) {
  return ON_STREAM(run_until(tail_of(resolve(stream))));
}
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned /*flags*/) {
  return ON_STREAM(enqueue(stream, [mark = event->mark] { run_until(mark); }));
}
hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* /*mode*/) {
  return ON_GPU(no_gpu, hipSuccess);
}
hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status) {
  return ON_STREAM(give(status, resolve(stream).is_capturing ? hipStreamCaptureStatusActive
                                                             : hipStreamCaptureStatusNone));
}
hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode /*mode*/) {
  return ON_STREAM(give(&stream->is_capturing, true));
}
hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph) {
  return ON_STREAM(stream->is_capturing = false, give(graph, nullptr));
}
hipError_t hipStreamDestroy(hipStream_t stream) {
  return ON_STREAM(give(&stream->is_destroyed, true));
}

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned /*flags*/) {
  return ON_GPU(current, give(event, &machine().events.emplace_back(ihipEvent_t{current})));
}
hipError_t hipEventDestroy(hipEvent_t event) { return ON_GPU(event->gpu, hipSuccess); }
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  return call(__func__, event->gpu, [&] {
    require(!event->mark.is_pending(), "a pending event may not be recorded");
    if (resolve(stream).gpu != event->gpu) return hipErrorInvalidHandle;
    enqueue(stream, [event] { event->stamp = std::chrono::steady_clock::now(); });
    return give(&event->mark, tail_of(resolve(stream)));
  });
}
hipError_t hipEventQuery(hipEvent_t event) { return ON_GPU(event->gpu, query(event->mark)); }
hipError_t hipEventSynchronize(hipEvent_t event) {
  return ON_GPU(event->gpu, run_until(event->mark));
}
hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t end) {
  using Milliseconds = std::chrono::duration<float, std::milli>;
  return ON_GPU(end->gpu,
                start->mark.is_pending() || end->mark.is_pending()
                    ? hipErrorNotReady
                    : give(milliseconds, Milliseconds(end->stamp - start->stamp).count()));
}

hipError_t hipMalloc(void** memory, size_t bytes) {
  return ON_GPU(current, allocate(memory, bytes, hipMemoryTypeDevice));
}
hipError_t hipMallocManaged(void** memory, size_t bytes, unsigned /*flags*/) {
  return ON_GPU(current, allocate(memory, bytes, hipMemoryTypeManaged));
}
hipError_t hipHostMalloc(void** memory, size_t bytes, unsigned /*flags*/) {
  return ON_GPU(current, allocate(memory, bytes, hipMemoryTypeHost));
}
hipError_t hipFree(void* memory) { return ON_GPU(current, release(memory, false)); }
hipError_t hipHostFree(void* memory) { return ON_GPU(current, release(memory, true)); }
hipError_t hipHostRegister(void* memory, size_t bytes, unsigned /*flags*/) {
  return ON_GPU(current, list(memory, bytes, hipMemoryTypeHost, true));
}
hipError_t hipHostUnregister(void* memory) {
  return ON_GPU(current, unlist(memory, true, true), hipSuccess);
}
hipError_t hipMemGetInfo(size_t* free, size_t* total) {
  return ON_GPU(current, give(free, *total = gpu_bytes));
}
hipError_t hipMemPrefetchAsync(const void* /*memory*/, size_t /*bytes*/, int /*ordinal*/,
                               hipStream_t stream) {
  return ON_STREAM(hipSuccess);
}
hipError_t hipMemsetAsync(void* to, int value, size_t bytes, hipStream_t stream) {
  return ON_STREAM(enqueue(stream, [=] { std::memset(to, value, bytes); }));
}
hipError_t hipMemcpyAsync(void* to, const void* from, size_t bytes, hipMemcpyKind /*kind*/,
                          hipStream_t stream) {
  return call(__func__, resolve(stream).gpu, [&] {
    enqueue(stream, [=] { std::memcpy(to, from, bytes); });
    const bool is_pageable = allocation_at(to) == nullptr || allocation_at(from) == nullptr;
    return is_pageable ? run_until(tail_of(resolve(stream))) : hipSuccess;
  });
}
hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* memory) {
  return ON_GPU(no_gpu, allocation_at(memory) == nullptr
                            ? hipErrorInvalidValue
                            : give(&attributes->type, allocation_at(memory)->type));
}
hipError_t hipPointerGetAttribute(void* value, hipPointer_attribute attribute,
                                  hipDeviceptr_t memory) {
  require(attribute == HIP_POINTER_ATTRIBUTE_BUFFER_ID, "the stand-in knows only one attribute");
  return ON_GPU(no_gpu, allocation_at(memory) == nullptr
                            ? hipErrorInvalidValue
                            : give(static_cast<unsigned*>(value), allocation_at(memory)->id));
}

hipError_t hipFuncGetAttributes(hipFuncAttributes* attributes, const void* /*kernel*/) {
  return ON_GPU(current, give(&attributes->maxThreadsPerBlock, 1024));
}
hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* /*kernel*/,
                                                        int /*block*/, size_t /*shared*/) {
  return ON_GPU(current, give(blocks, 1));
}
hipError_t hipLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                           size_t /*shared*/, hipStream_t stream) {
  return ON_STREAM(size_t{grid.x} * block.x > UINT32_MAX
                       ? hipErrorInvalidConfiguration
                       : enqueue(stream, bind_kernel(kernel, arguments)));
}

hipError_t hipGraphCreate(hipGraph_t* graph, unsigned /*flags*/) {
  return ON_GPU(current, machine().graphs.insert(*graph = new ihipGraph), hipSuccess);
}
hipError_t hipGraphDestroy(hipGraph_t graph) { return ON_GPU(current, destroy(graph)); }
hipError_t hipGraphAddKernelNode(hipGraphNode_t* node, hipGraph_t graph,
                                 const hipGraphNode_t* /*after*/, size_t /*count*/,
                                 const hipKernelNodeParams* kernel) {
  return call(__func__, current, [&] {
    graph->work.push_back(bind_kernel(kernel->func, kernel->kernelParams));
    return give(node, &graph->nodes.emplace_back(hipGraphNode{graph->work.size() - 1}));
  });
}
hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* executable, hipGraph_t graph,
                                        unsigned long long /*flags*/) {
  return call(__func__, current, [&] {
    machine().graphs.insert(*executable = new hipGraphExec{graph->work});
    ++machine().executables;
    return hipSuccess;
  });
}
hipError_t hipGraphExecKernelNodeSetParams(hipGraphExec_t executable, hipGraphNode_t node,
                                           const hipKernelNodeParams* kernel) {
  return call(__func__, current, [&] {
    require(!executable->launch.is_pending(), "a pending graph may not be patched");
    machine().most_patches = std::max(machine().most_patches, ++executable->patches);
    return give(&executable->work.at(node->place), bind_kernel(kernel->func, kernel->kernelParams));
  });
}
hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
  return call(__func__, resolve(stream).gpu, [&] {
    enqueue(stream, [executable] {
      for (const auto& work : executable->work) work();
    });
    return give(&executable->launch, tail_of(resolve(stream)));
  });
}
hipError_t hipGraphExecDestroy(hipGraphExec_t executable) {
  return call(__func__, current, [&] {
    require(!executable->launch.is_pending(), "a pending graph may not be destroyed");
    --machine().executables;
    return destroy(executable);
  });
}
// NOLINTEND(*-identifier-naming,*-parameter-name)
