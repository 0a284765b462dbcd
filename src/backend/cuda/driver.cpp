#include "backend/cuda/driver.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "backend/cuda/platform.hpp"
#include "core/signals.hpp"

namespace runnel::detail {
namespace {

/// Fills in the table. Returns what went wrong, if anything.
std::string load_driver(Driver& table) {
  // The name without a version may be the toolkit's stub.
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    return fmt::format("the NVIDIA driver is not installed ({})", dlerror());  // NOLINT
  }
  const auto get_address =
      reinterpret_cast<PFN_cuGetProcAddress_v12000>(dlsym(library, "cuGetProcAddress_v2"));
  const auto get_version =
      reinterpret_cast<PFN_cuDriverGetVersion_v2020>(dlsym(library, "cuDriverGetVersion"));
  int driver_version = 0;
  if (get_version != nullptr) get_version(&driver_version);
  if (get_address == nullptr || driver_version / 1000 < CUDA_VERSION / 1000) {
    return fmt::format("the NVIDIA driver is for CUDA {}, and this build needs {}; update it",
                       driver_version / 1000, CUDA_VERSION / 1000);
  }
  const auto find = [&]<class Pointer>(DriverFunction<Pointer>& function, const char* name,
                                       int version) {
    void* address = nullptr;
    get_address(name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
    function = reinterpret_cast<Pointer>(address);
    return address != nullptr;
  };
#define RUNNEL_REQUIRE(name, version) \
  if (!find(table.name, #name, version)) return "the NVIDIA driver lacks " #name;
#define RUNNEL_TRY(name, version) find(table.name, #name, version);
  RUNNEL_DRIVER_FUNCTIONS(RUNNEL_REQUIRE)
  RUNNEL_OPTIONAL_DRIVER_FUNCTIONS(RUNNEL_TRY)
  RUNNEL_CONTEXT_FENCE_FUNCTIONS(RUNNEL_TRY)
#undef RUNNEL_REQUIRE
#undef RUNNEL_TRY
  return {};
}

/// Returns what went wrong, if anything.
std::string list_gpus(const Driver& table, std::vector<DeviceInfo>& gpus) {
  int count = 0;
  const SignalsBlocked blocked;  // The driver starts threads.
  CUresult result = table.cuInit(0);
  if (result == CUDA_SUCCESS) result = table.cuDeviceGetCount(&count);
  for (int ordinal = 0; ordinal < std::min(count, max_cuda_devices); ++ordinal) {
    CUdevice device = 0;
    std::array<char, 256> name{};
    std::size_t bytes = 0;
    if (result == CUDA_SUCCESS) result = table.cuDeviceGet(&device, ordinal);
    if (result == CUDA_SUCCESS) result = table.cuDeviceGetName(name.data(), name.size(), device);
    if (result == CUDA_SUCCESS) result = table.cuDeviceTotalMem(&bytes, device);
    gpus.push_back({name.data(), bytes});
  }
  if (result != CUDA_SUCCESS) return "the NVIDIA driver reports " + table.describe(result);
  return count == 0 ? "the NVIDIA driver finds no GPU" : "";
}

/// Whether a function is given nothing that a reset of a context destroys.
bool survives_reset(std::string_view name) {
  constexpr std::array starts{"cuGetError", "cuDevice", "cuCtxGetCurrent", "cuCtxSetCurrent",
                              "cuCtxPush",  "cuCtxPop", "cuThread",        "cuPointer"};
  return std::ranges::any_of(starts, [&](const char* start) { return name.starts_with(start); });
}

template <class... Arguments>
void refuse_calls(DriverFunction<CUresult (*)(Arguments...)>& function) {
  if (function != nullptr) function = [](Arguments...) { return CUDA_ERROR_CONTEXT_IS_DESTROYED; };
}

}  // namespace

void Driver::disconnect() {
#define RUNNEL_REFUSE(name, version) \
  if (!survives_reset(#name)) refuse_calls(name);
  RUNNEL_DRIVER_FUNCTIONS(RUNNEL_REFUSE)
  RUNNEL_OPTIONAL_DRIVER_FUNCTIONS(RUNNEL_REFUSE)
  RUNNEL_CONTEXT_FENCE_FUNCTIONS(RUNNEL_REFUSE)
#undef RUNNEL_REFUSE
}

std::string Driver::describe(CUresult result) const {
  const char* name = nullptr;
  const char* meaning = nullptr;
  cuGetErrorName(result, &name);
  cuGetErrorString(result, &meaning);
  if (name == nullptr || meaning == nullptr) return fmt::format("error {}", +result);
  return fmt::format("{} ({})", meaning, name);
}

unsigned Driver::memory_type(CUdeviceptr address, CUresult* result) const {
  // The singular form of this call refuses pageable memory, and needs a context.
  CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  unsigned type = 0;
  void* value = &type;
  const CUresult status = cuPointerGetAttributes(1, &attribute, &value, address);
  if (result != nullptr) *result = status;
  return type;
}

#if CUDA_VERSION >= 12030
bool Driver::can_overlap_in_graphs() const { return cuGraphAddDependencies != nullptr; }

CUresult Driver::add_overlapped_edge(CUgraph graph, CUgraphNode from, CUgraphNode to) const {
  CUgraphEdgeData edge{};
  edge.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC;
  edge.type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
  return cuGraphAddDependencies(graph, &from, &to, &edge, 1);
}
#else
bool Driver::can_overlap_in_graphs() const { return false; }

CUresult Driver::add_overlapped_edge(CUgraph, CUgraphNode, CUgraphNode) const {
  return CUDA_ERROR_NOT_SUPPORTED;
}
#endif

CudaPlatform::CudaPlatform() {
  const auto table = std::make_shared<Driver>();
  functions = table;
  why_none = load_driver(*table);
  if (why_none.empty()) why_none = list_gpus(*table, devices);
  if (!why_none.empty()) devices.clear();
}

const Driver& driver() { return *immortal<CudaPlatform>().functions; }

}  // namespace runnel::detail
