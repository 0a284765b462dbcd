#include "queue/hooks.hpp"

#include <mutex>
#include <utility>

#include "core/errors.hpp"
#include "queue/queue_state.hpp"

namespace runnel {
namespace detail {
namespace {

using Plugins = std::vector<std::shared_ptr<Plugin>>;

/// The list is replaced whole, so a submission can go on with the one it took.
struct Registry {
  template <class Change>
  void edit(Change change) {
    std::shared_ptr<const Plugins> former;  // A plugin's destructor runs after the lock is dropped.
    const std::lock_guard guard(mutex);
    auto edited = std::make_shared<Plugins>(*plugins);
    change(*edited);
    any_plugins = !edited->empty();
    former = std::exchange(plugins, std::move(edited));
  }

  std::mutex mutex;
  std::shared_ptr<const Plugins> plugins = std::make_shared<Plugins>();
};

std::atomic<std::uint64_t> last_id = 0;
/// The submission whose hook this thread is in.
thread_local Hooks* hooked = nullptr;

}  // namespace

std::atomic<bool> any_plugins = false;

Hooks::Hooks(const Queue* queue, Device device, NamedWork& work, std::string_view name)
    : device_(device), work_(&work), operation_(work.operation()), name_(name), id_(++last_id) {
  if (queue != nullptr) queue_ = *queue;
  if (hooked != nullptr) return;
  auto& registry = immortal<Registry>();
  const std::lock_guard guard(registry.mutex);
  plugins_ = registry.plugins;
}

template <class Call>
void Hooks::for_each_plugin(Call call) {
  if (!plugins_) return;
  struct Unhook {
    ~Unhook() { hooked = nullptr; }
  } const unhook;
  hooked = this;
  for (const std::shared_ptr<Plugin>& plugin : *plugins_) call(*plugin);
}

void Hooks::call(void (Plugin::*hook)(Launch&)) {
  for_each_plugin([&](Plugin& plugin) { (plugin.*hook)(launch_); });
}

void Hooks::finish(Event event) {
  // On a dataflow queue, nothing else would put a hook's own work ahead of the launch.
  if (Hooks* outer = hooked; outer != nullptr && outer->work_ != nullptr && outer->queue_ &&
                             queue_ && &state_of(*outer->queue_) == &state_of(*queue_)) {
    outer->work_->depend(Dependency::on(event));
  }
  for_each_plugin([&](Plugin& plugin) { plugin.post_launch(launch_, event); });
}

}  // namespace detail

std::uint64_t Launch::id() const { return hooks_.id_; }
std::string_view Launch::name() const { return hooks_.name_; }
Operation Launch::operation() const { return hooks_.operation_; }

Queue Launch::queue() const {
  return hooks_.queue_ ? *hooks_.queue_ : hooks_.queue_.emplace(hooks_.device_);
}

void Launch::depend_on(const Events& events) {  // NOLINT(readability-make-member-function-const)
  if (hooks_.work_ == nullptr) {
    detail::throw_error(ErrorCode::invalid_state,
                        "Launch::depend_on: the work has been submitted; call it by pre_launch");
  }
  hooks_.work_->depend_on(events);
}

void add_plugin(std::shared_ptr<Plugin> plugin) {
  if (!plugin) detail::throw_error(ErrorCode::invalid_argument, "add_plugin: the plugin is null");
  detail::immortal<detail::Registry>().edit([&](detail::Plugins& plugins) {
    if (std::find(plugins.begin(), plugins.end(), plugin) != plugins.end()) {
      detail::throw_error(ErrorCode::invalid_argument, "add_plugin: it has been added already");
    }
    plugins.push_back(std::move(plugin));
  });
}

void remove_plugin(const std::shared_ptr<Plugin>& plugin) {
  detail::immortal<detail::Registry>().edit(
      [&](detail::Plugins& plugins) { std::erase(plugins, plugin); });
}

}  // namespace runnel
