#include "queue/plugin_list.hpp"

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "core/errors.hpp"
#include "core/process.hpp"
#include "core/sync.hpp"
#include "queue/plugin_files.hpp"

namespace runnel {
namespace detail {
namespace {

/// One version of the list of plugins. It counts in `reasons_for_hooks` for as long as a submission
/// uses it, since the work that the hooks of that submission submit must take the slow path too.
struct List {
  explicit List(Plugins members) : plugins(std::move(members)) {
    if (!plugins.empty()) ++reasons_for_hooks;
  }
  List(const List&) = delete;
  List& operator=(const List&) = delete;
  ~List() {
    if (!plugins.empty()) --reasons_for_hooks;
  }

  const Plugins plugins;
};

/// The list is replaced whole, so a submission can go on with the one it took.
struct Registry {
  template <class Change>
  void edit(Change change) {
    std::shared_ptr<const Plugins> former;  // A plugin's destructor runs after the lock is dropped.
    const std::lock_guard guard(mutex);
    Plugins edited = *plugins;
    change(edited);
    const auto list = std::make_shared<const List>(std::move(edited));
    former = std::exchange(plugins, {list, &list->plugins});
  }

  std::mutex mutex;  // Guards the rest.
  std::shared_ptr<const Plugins> plugins = std::make_shared<Plugins>();
  Plugins from_files;
};

std::shared_ptr<Plugin> (*load_tool)() = [] { return std::shared_ptr<Plugin>(); };

thread_local bool is_loading = false;

/// An exit handler. It drops the plugins that came from shared libraries before those libraries'
/// globals are destroyed.
void drop_plugins_from_files() {
  if (is_forked_child()) return;
  auto& registry = immortal<Registry>();
  Plugins dropped;
  registry.edit([&](Plugins& plugins) {
    dropped.swap(registry.from_files);
    for (const auto& plugin : dropped) std::erase(plugins, plugin);
  });
}

void read_settings() {
  struct Loading {
    Loading() { is_loading = true; }
    ~Loading() { is_loading = false; }
  } const loading;
  const std::shared_ptr<Plugin> tool = load_tool();
  const Plugins loaded = load_plugin_files();
  if (!loaded.empty()) {
    std::atexit(drop_plugins_from_files);
    finish_work_before_exit_handlers();
  }
  auto& registry = immortal<Registry>();
  registry.edit([&](Plugins& plugins) {
    plugins.insert(plugins.begin(), loaded.begin(), loaded.end());
    if (tool) plugins.push_back(tool);
    registry.from_files = loaded;
  });
  --reasons_for_hooks;
}

}  // namespace

std::atomic<int> reasons_for_hooks = 1;

void set_tool_loader(std::shared_ptr<Plugin> (*load)()) { load_tool = load; }

std::shared_ptr<const Plugins> current_plugins() {
  if (is_loading) return nullptr;
  [[maybe_unused]] static const bool once = (read_settings(), true);
  auto& registry = immortal<Registry>();
  const std::lock_guard guard(registry.mutex);
  return registry.plugins;
}

}  // namespace detail

using namespace detail;

void add_plugin(std::shared_ptr<Plugin> plugin) {
  if (!plugin) throw_error(ErrorCode::invalid_argument, "add_plugin: the plugin is null");
  immortal<Registry>().edit([&](Plugins& plugins) {
    if (std::find(plugins.begin(), plugins.end(), plugin) != plugins.end()) {
      throw_error(ErrorCode::invalid_argument, "add_plugin: it has been added already");
    }
    plugins.push_back(std::move(plugin));
  });
}

void remove_plugin(const std::shared_ptr<Plugin>& plugin) {
  immortal<Registry>().edit([&](Plugins& plugins) { std::erase(plugins, plugin); });
}

}  // namespace runnel
