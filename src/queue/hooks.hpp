// Calling the plugins around one submission.
#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include "queue/body_work.hpp"
#include "runnel/plugin.hpp"

namespace runnel::detail {

extern std::atomic<bool> any_plugins;

class Hooks {
 public:
  /// Without a queue, one on `device` is made if a plugin asks for it.
  Hooks(const Queue* queue, Device device, NamedWork& work, std::string_view name);

  void call(void (Plugin::*hook)(Launch&));
  /// The work is about to be submitted, and can gain no more dependencies.
  void close() { work_ = nullptr; }
  void finish(Event event);

 private:
  friend class runnel::Launch;
  using Plugins = std::vector<std::shared_ptr<Plugin>>;

  template <class Call>
  void for_each_plugin(Call call);

  std::shared_ptr<const Plugins> plugins_;  // Null for what a hook submits.
  std::optional<Queue> queue_;
  const Device device_;
  NamedWork* work_;
  const Operation operation_;
  const std::string_view name_;
  const std::uint64_t id_;
  Launch launch_{*this};
};

/// Calls `capture()` and `submit()` with the hooks around them, and returns the latter's event.
template <class Capture, class Submit>
Event with_hooks(const Queue* queue, Device device, NamedWork& work, std::string_view name,
                 Capture capture, Submit submit) {
  if (!any_plugins.load(std::memory_order_relaxed)) [[likely]] {
    capture();
    return submit();
  }
  Hooks hooks(queue, device, work, name);
  hooks.call(&Plugin::pre_capture);
  capture();
  hooks.call(&Plugin::post_capture);
  hooks.call(&Plugin::pre_launch);
  hooks.close();
  const Event event = submit();
  hooks.finish(event);
  return event;
}

}  // namespace runnel::detail
