#include "backend/cuda/cupti.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <vector>

#include "core/known_settings.hpp"
#include "core/process.hpp"

namespace runnel::detail {
namespace {

/// Many toolkits keep CUPTI in a folder that the loader does not search.
std::vector<std::string> places_to_look() {
  if (const auto file = setting::cupti()) return {std::string(*file)};
  const std::string name = fmt::format("libcupti.so.{}", CUDA_VERSION / 1000);
  std::vector<std::string> places{name};
  for (const std::string_view toolkit :
       {text_setting("CUDA_HOME").value_or(RUNNEL_TOOLKIT_ROOT), {"/usr/local/cuda"}}) {
    places.push_back(fmt::format("{}/lib64/{}", toolkit, name));
    places.push_back(fmt::format("{}/extras/CUPTI/lib64/{}", toolkit, name));
  }
  return places;
}

}  // namespace

Cupti::Cupti() {
  if (setting::cupti() == "off") {
    why_none = "RUNNEL_CUPTI is off";
    return;
  }
  const std::vector<std::string> places = places_to_look();
  void* library = nullptr;
  for (const std::string& place : places) {
    if (library == nullptr) library = dlopen(place.c_str(), RTLD_NOW | RTLD_LOCAL);
  }
  if (library == nullptr) {
    why_none = fmt::format("{} cannot be loaded; set RUNNEL_CUPTI to CUPTI's path", places[0]);
    return;
  }
#define RUNNEL_FIND(name)                                         \
  name = reinterpret_cast<decltype(name)>(dlsym(library, #name)); \
  if (name == nullptr) why_none = places[0] + " lacks " #name;
  RUNNEL_CUPTI_FUNCTIONS(RUNNEL_FIND)
#undef RUNNEL_FIND
  finish_work_before_exit_handlers();
}

bool Cupti::leaks_beside_graphs() const {
  std::uint32_t version = 0;
  cuptiGetVersion(&version);
  return version >= 130000 && version < 130400;
}

std::string Cupti::describe(CUptiResult result) const {
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    return "another tool, such as Nsight, is using CUPTI";
  }
  const char* name = nullptr;
  cuptiGetResultString(result, &name);
  return fmt::format("CUPTI reports {}", name == nullptr ? "an unknown error" : name);
}

}  // namespace runnel::detail
