#include "backend/cuda/driver.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

namespace runnel::detail {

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
  const auto find = [&]<class Pointer>(Pointer& function, const char* name, int version) {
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
#undef RUNNEL_REQUIRE
#undef RUNNEL_TRY
  return {};
}

}  // namespace runnel::detail
