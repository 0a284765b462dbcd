#include "profile/kokkos/connector.hpp"

#include <dlfcn.h>

#include <cstdio>
#include <string>

#include "core/errors.hpp"
#include "core/internal.hpp"
#include "core/settings.hpp"

namespace runnel::detail::kokkos {
namespace {

constexpr std::uint64_t interface_version = 20240906;

// Kokkos pads both of these, so that it can add to them.
struct Settings {
  bool requires_global_fencing = true;
  bool padding[255] = {};
};
struct Actions {
  void (*fence)(std::uint32_t);
  void (*padding[31])() = {};
};

struct Symbols {
  template <class... Arguments>
  void find(Entry<Arguments...>& entry, const std::string& name) {
    void* address = dlsym(library, ("kokkosp_" + name).c_str());
    entry.function = reinterpret_cast<void (*)(Arguments...)>(address);
    found_any |= address != nullptr;
  }
  void find(KernelEntries& entries, const std::string& name) {
    find(entries.begin, "begin_" + name);
    find(entries.end, "end_" + name);
  }

  void* library;
  bool found_any = false;
};

Connector find_entries(Symbols& symbols) {
  Connector connector;
  symbols.find(connector.parallel_for, "parallel_for");
  symbols.find(connector.parallel_reduce, "parallel_reduce");
  symbols.find(connector.parallel_scan, "parallel_scan");
  symbols.find(connector.push_region, "push_profile_region");
  symbols.find(connector.pop_region, "pop_profile_region");
  symbols.find(connector.allocate, "allocate_data");
  symbols.find(connector.deallocate, "deallocate_data");
  symbols.find(connector.begin_copy, "begin_deep_copy");
  symbols.find(connector.end_copy, "end_deep_copy");
  symbols.find(connector.finalize, "finalize_library");
  return connector;
}

constexpr bool is_hip = std::string_view(vendor::id) == "hip";

}  // namespace

Space space_of(Device device) {
  if (is_host(device)) return {"Host"};
  return is_hip ? Space{"HIP"} : Space{"Cuda"};
}

std::uint32_t device_word(Device device) {
  constexpr std::uint32_t cuda = 2, hip = 3, threads = 6;
  const std::uint32_t gpu = is_hip ? hip : cuda;
  return (is_host(device) ? threads : gpu) << 24 | device.ordinal() << 17;
}

std::optional<Connector> load_connector(void (*fence)(std::uint32_t)) {
  // As in Kokkos, the first tool is left to load any others.
  const std::string_view list = text_setting("KOKKOS_TOOLS_LIBS").value_or("");
  const std::size_t first = list.find_first_not_of(';');
  if (first == std::string_view::npos) return std::nullopt;
  const std::string path(list.substr(first, list.find(';', first) - first));

  const bool was_loaded = dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD) != nullptr;
  Symbols symbols{dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL)};
  if (symbols.library == nullptr) {
    throw_error(ErrorCode::invalid_argument, "KOKKOS_TOOLS_LIBS: cannot load '{}': {}", path,
                dlerror());
  }
  Connector connector = find_entries(symbols);
  Entry<int, std::uint64_t, std::uint32_t, void*> initialize;
  Entry<std::uint32_t, Settings*> request_settings;
  Entry<std::uint32_t, Actions> provide_actions;
  symbols.find(initialize, "init_library");
  symbols.find(request_settings, "request_tool_settings");
  symbols.find(provide_actions, "provide_tool_programming_interface");
  if (!symbols.found_any) {
    throw_error(ErrorCode::invalid_argument,
                "KOKKOS_TOOLS_LIBS: '{}' is not a Kokkos Tools connector, since it has no kokkosp_ "
                "functions",
                path);
  }
  // A connector has one state, which Kokkos would end while Runnel still called it.
  if (was_loaded) {
    std::fprintf(stderr,
                 "runnel: KOKKOS_TOOLS_LIBS: '%s' is loaded already, perhaps by Kokkos, so it will "
                 "not see Runnel's work\n",
                 path.c_str());
    return std::nullopt;
  }
  Settings settings;
  initialize(0, interface_version, 0, nullptr);
  request_settings(1, &settings);
  provide_actions(1, Actions{fence});
  connector.wants_fences = settings.requires_global_fencing;
  return connector;
}

}  // namespace runnel::detail::kokkos
