// Code that enqueues device work of its own, as a backend sees it.
#pragma once

#include "runnel/task.hpp"

namespace runnel::detail {

/// How a backend will run a task.
struct TaskPlan {
  Completion completion;  ///< On a GPU, never `automatic`.
  bool blocks = false;    ///< The thread that runs it waits for the device, before and after.
};

class ForeignCode {
 public:
  [[nodiscard]] virtual TaskPlan plan() const = 0;
  virtual void run(NativeStream stream) = 0;
  /// Whether it has promised, while running, to join all its work to that stream.
  [[nodiscard]] virtual bool has_promised() const = 0;

 protected:
  ~ForeignCode() = default;
};

}  // namespace runnel::detail
