#include "queue/plugin_files.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <sstream>
#include <string>

#include "core/errors.hpp"
#include "core/known_settings.hpp"
#include "runnel/version.hpp"

namespace runnel::detail {
namespace {

using Version = std::uint32_t (*)();
using Maker = void (*)(std::shared_ptr<Plugin>& made);

Maker find_maker(const std::string& path) {
  void* file = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (file == nullptr) {
    throw_error(ErrorCode::invalid_argument, "RUNNEL_PLUGINS: cannot load '{}': {}", path,
                dlerror());
  }
  const auto built_for = reinterpret_cast<Version>(dlsym(file, "runnel_plugin_interface_version"));
  if (built_for != nullptr && built_for() != plugin_interface_version) {
    throw_error(ErrorCode::invalid_argument,
                "RUNNEL_PLUGINS: '{}' was built for plugin interface {}, and Runnel {} has {}; "
                "build it again with this Runnel's headers",
                path, built_for(), version(), plugin_interface_version);
  }
  const auto maker = reinterpret_cast<Maker>(dlsym(file, "runnel_make_plugin"));
  if (built_for == nullptr || maker == nullptr) {
    throw_error(ErrorCode::invalid_argument,
                "RUNNEL_PLUGINS: '{}' is not a Runnel plugin; it must use RUNNEL_EXPORT_PLUGIN",
                path);
  }
  return maker;
}

}  // namespace

Plugins load_plugin_files() {
  const auto list = setting::plugins();
  if (!list) return {};
  std::vector<Maker> makers;
  std::istringstream paths{std::string(*list)};
  for (std::string path; std::getline(paths, path, ':');) {
    if (path.empty()) continue;
    const Maker maker = find_maker(path);
    if (std::find(makers.begin(), makers.end(), maker) == makers.end()) makers.push_back(maker);
  }
  Plugins plugins;
  for (const Maker make : makers) make(plugins.emplace_back());
  return plugins;
}

}  // namespace runnel::detail
