// What Queue::task takes, and what its body gets.
#pragma once

#include <string_view>

#include "runnel/config.hpp"
#include "runnel/device.hpp"
#include "runnel/event.hpp"

namespace runnel {

namespace detail {
class TaskWork;
}

/// How a task's work on a GPU is tied to the operations before and after it.
enum class Completion {
  automatic,  ///< Safe for any code, by whatever means; at present as `context`.
  context,    ///< Fences every stream of the device.
  observed,   ///< Fences the streams that the body's thread used; as `context` where unavailable.
  stream,     ///< The body promises that all its work is ordered within Task::stream().
};

struct TaskOptions {
  std::string_view name = {};  ///< Need not outlive the call.
  Events after = {};
  Completion completion = Completion::automatic;
};

/// A running task, for as long as its body runs.
class Task {
 public:
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;

  [[nodiscard]] Device device() const { return device_; }
  /// Work on this stream follows the task's predecessors. Null on the host and on emulated devices.
  [[nodiscard]] NativeStream stream() const { return stream_; }
  /// Makes this one task end as under Completion::stream: all its work, from before this call too,
  /// must be joined to stream() when the body returns.
  void promise_stream_order() { promised_ = true; }

 private:
  friend class detail::TaskWork;
  explicit Task(Device device) : device_(device) {}

  Device device_;
  NativeStream stream_ = nullptr;
  bool promised_ = false;
};

}  // namespace runnel
