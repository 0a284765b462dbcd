#include "backend/hip/runtime.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "core/process.hpp"
#include "runnel/detail/interruption.hpp"

namespace runnel::detail {
namespace {

struct HipLibrary {
  /// Each major version has structures of its own, so only that of the headers will do.
  HipLibrary()
      : handle(dlopen(fmt::format("libamdhip64.so.{}", HIP_VERSION_MAJOR).c_str(),
                      RTLD_NOW | RTLD_LOCAL)) {
    if (handle == nullptr) error = dlerror();  // NOLINT(concurrency-mt-unsafe)
  }

  void* handle;
  std::string error;
};

/// The program's destructors may have given the helper threads more to do. HIP does not survive a
/// call that meets its own teardown, which follows this library's.
[[gnu::destructor]] void finish_before_teardown() { finish_runnable_work(); }

}  // namespace

void* find_hip_function(const char* name) {
  void* const library = immortal<HipLibrary>().handle;
  return library == nullptr ? nullptr : dlsym(library, name);
}

std::string load_hip(HipRuntime& table) {
  if (const HipLibrary& library = immortal<HipLibrary>(); library.handle == nullptr) {
    return fmt::format("the HIP runtime is not installed ({})", library.error);
  }
  std::string problem;
  const auto require = [&]<class Pointer>(Pointer& function, const char* name) {
    function = reinterpret_cast<Pointer>(find_hip_function(name));
    if (function == nullptr) problem = fmt::format("the HIP runtime lacks {}", name);
  };
#define RUNNEL_REQUIRE(name) require(table.name, #name);
  RUNNEL_HIP_FUNCTIONS(RUNNEL_REQUIRE)
#undef RUNNEL_REQUIRE
  require(table.occupancy, "hipOccupancyMaxActiveBlocksPerMultiprocessor");
  return problem;
}

}  // namespace runnel::detail
