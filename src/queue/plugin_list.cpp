#include "queue/plugin_list.hpp"

#include <algorithm>
#include <cstdlib>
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

std::shared_ptr<Plugin> (*load_tool)() = [] { return std::shared_ptr<Plugin>(); };

/// Owns the plugins. The list is replaced whole, so a submission can go on with the one it took.
class Registry {
 public:
  static Registry& instance() { return immortal<Registry>(); }

  std::shared_ptr<const Plugins> current() {
    const Guard guard(mutex_);
    return plugins_;
  }

  /// Calls change(all, from_files), where the second lists those that came from shared libraries.
  template <class Change>
  void edit(Change change) {
    std::shared_ptr<const Plugins> former;  // A plugin's destructor runs after the lock is dropped.
    const Guard guard(mutex_);
    Plugins edited = *plugins_;
    change(edited, from_files_);
    const auto list = std::make_shared<const List>(std::move(edited));
    former = std::exchange(plugins_, {list, &list->plugins});
  }

  const std::shared_ptr<Plugin>& tool() {
    if (!has_loaded_tool_) {
      const Guard guard(loading_mutex_);
      if (!has_loaded_tool_) tool_ = load_tool();
      has_loaded_tool_ = true;
    }
    return tool_;
  }

 private:
  Mutex mutex_;
  std::shared_ptr<const Plugins> plugins_ RUNNEL_GUARDED_BY(mutex_) = std::make_shared<Plugins>();
  Plugins from_files_ RUNNEL_GUARDED_BY(mutex_);

  Mutex loading_mutex_;  // It is held while the tool's library loads and initialises itself.
  std::atomic<bool> has_loaded_tool_ = false;
  std::shared_ptr<Plugin> tool_;  // Constant once the flag is set.
};

thread_local bool is_loading = false;

/// An exit handler. It drops the plugins that came from shared libraries before those libraries'
/// globals are destroyed.
void drop_plugins_from_files() {
  if (is_forked_child()) return;
  Plugins dropped;
  Registry::instance().edit([&](Plugins& plugins, Plugins& from_files) {
    dropped.swap(from_files);
    for (const auto& plugin : dropped) std::erase(plugins, plugin);
  });
}

void read_settings() {
  struct Loading {
    Loading() { is_loading = true; }
    ~Loading() { is_loading = false; }
  } const loading;
  const std::shared_ptr<Plugin> tool = Registry::instance().tool();
  const Plugins loaded = load_plugin_files();
  if (!loaded.empty()) {
    std::atexit(drop_plugins_from_files);
    finish_work_before_exit_handlers();
  }
  Registry::instance().edit([&](Plugins& plugins, Plugins& from_files) {
    plugins.insert(plugins.begin(), loaded.begin(), loaded.end());
    if (tool) plugins.push_back(tool);
    from_files = loaded;
  });
  --reasons_for_hooks;
}

}  // namespace

std::atomic<int> reasons_for_hooks = 1;

void set_tool_loader(std::shared_ptr<Plugin> (*load)()) { load_tool = load; }

Plugin* loaded_tool() { return Registry::instance().tool().get(); }

std::shared_ptr<const Plugins> current_plugins() {
  if (is_loading) return nullptr;
  [[maybe_unused]] static const bool once = (read_settings(), true);
  return Registry::instance().current();
}

}  // namespace detail

using namespace detail;

void add_plugin(std::shared_ptr<Plugin> plugin) {
  if (!plugin) throw_error(ErrorCode::invalid_argument, "add_plugin: the plugin is null");
  Registry::instance().edit([&](Plugins& plugins, Plugins& /*from_files*/) {
    if (std::find(plugins.begin(), plugins.end(), plugin) != plugins.end()) {
      throw_error(ErrorCode::invalid_argument, "add_plugin: it has been added already");
    }
    plugins.push_back(std::move(plugin));
  });
}

void remove_plugin(const std::shared_ptr<Plugin>& plugin) {
  Registry::instance().edit(
      [&](Plugins& plugins, Plugins& /*from_files*/) { std::erase(plugins, plugin); });
}

}  // namespace runnel
