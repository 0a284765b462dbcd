#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "runnel/event.hpp"
#include "runnel/operation.hpp"
#include "runnel/queue.hpp"

namespace runnel {

namespace detail {
class Hooks;
}

/// One submission, as a plugin sees it. It is valid during the hook alone.
class RUNNEL_API Launch {
 public:
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;
  ~Launch() = default;

  /// The same in every hook, and different for each submission.
  [[nodiscard]] std::uint64_t id() const;
  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] Operation operation() const;
  /// Where it will run. What a hook submits there before the launch goes ahead of it.
  [[nodiscard]] Queue queue() const;
  /// Throws `invalid_state` once pre_launch has returned.
  void depend_on(const Events& events);

 private:
  friend class detail::Hooks;
  explicit Launch(detail::Hooks& hooks) : hooks_(hooks) {}

  detail::Hooks& hooks_;
};

/// The hooks are called for each submission, on the submitting thread and in this order, with no
/// lock held. The body is copied between the first two. An exception from one of the first three
/// cancels the submission. One from post_launch is thrown once the other plugins have had that
/// hook, and the work goes on. What a hook submits calls no hooks.
class RUNNEL_API Plugin {
 public:
  virtual ~Plugin() = default;
  virtual void pre_capture(Launch& /*launch*/) {}
  virtual void post_capture(Launch& /*launch*/) {}
  virtual void pre_launch(Launch& /*launch*/) {}
  virtual void post_launch(Launch& /*launch*/, Event /*done*/) {}
  /// Takes the place of the remaining hooks if a submission throws once pre_capture has been
  /// called.
  virtual void on_cancel(Launch& /*launch*/) noexcept {}
};

/// Both are safe while other threads submit. A submission keeps the plugins that it began with.
RUNNEL_API void add_plugin(std::shared_ptr<Plugin> plugin);
RUNNEL_API void remove_plugin(const std::shared_ptr<Plugin>& plugin);

namespace detail {
/// It changes whenever a plugin must be compiled again.
constexpr std::uint32_t plugin_interface_version = 1;
}  // namespace detail

}  // namespace runnel

/// Lets RUNNEL_PLUGINS load a shared object. Use it once there, outside any namespace. The plugin
/// is made at the first submission, and is destroyed at exit once runnable work has finished.
#define RUNNEL_EXPORT_PLUGIN(Type)                                                       \
  extern "C" RUNNEL_API std::uint32_t runnel_plugin_interface_version() {                \
    return runnel::detail::plugin_interface_version;                                     \
  }                                                                                      \
  extern "C" RUNNEL_API void runnel_make_plugin(std::shared_ptr<runnel::Plugin>& made) { \
    made = std::make_shared<Type>();                                                     \
  }
