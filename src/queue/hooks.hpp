// Calling the plugins around one submission.
#pragma once

#include <optional>

#include "queue/body_work.hpp"
#include "queue/plugin_list.hpp"

namespace runnel::detail {

class Hooks {
 public:
  /// Without a queue, one on `device` is made if a plugin asks for it.
  Hooks(const Queue* queue, Device device, NamedWork& work, std::string_view name);
  Hooks(const Hooks&) = delete;
  Hooks& operator=(const Hooks&) = delete;
  /// Tells the plugins if the submission began and did not finish.
  ~Hooks();

  void begin();
  void call(void (Plugin::*hook)(Launch&));
  /// The work is about to be submitted, and can gain no more dependencies.
  void close() { work_ = nullptr; }
  void finish(Event event);

 private:
  friend class runnel::Launch;

  const std::shared_ptr<const Plugins> plugins_;
  std::size_t begun_ = 0;  // So many of them are owed post_launch or on_cancel.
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
  if (reasons_for_hooks.load(std::memory_order_relaxed) == 0) [[likely]] {
    capture();
    return submit();
  }
  Hooks hooks(queue, device, work, name);
  hooks.begin();
  capture();
  hooks.call(&Plugin::post_capture);
  hooks.call(&Plugin::pre_launch);
  hooks.close();
  const Event event = submit();
  hooks.finish(event);
  return event;
}

}  // namespace runnel::detail
