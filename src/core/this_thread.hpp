// What Runnel knows about the calling thread.
#pragma once

#include <cstdint>

#include "runnel/event.hpp"

namespace runnel::detail {

/// Told when its thread is about to sleep in a wait, and when it goes on.
class SleepObserver {
 public:
  virtual void on_sleep() = 0;
  virtual void on_wake() = 0;

 protected:
  ~SleepObserver() = default;
};

class TaskOrder;

struct ThreadState {
  /// Stands for the thread, as a timeline's holder. Unlike an address, no later thread gets it.
  const void* identity() { return identity_ != nullptr ? identity_ : make_identity(); }

  Event running;              ///< The operation whose body this thread is in.
  Event running_on_cpu;       ///< The innermost of those that has no more to it than its body.
  TaskOrder* task = nullptr;  ///< If that body is a task's or a host task's.
  bool in_loop_body = false;
  SleepObserver* observer = nullptr;

 private:
  const void* make_identity();

  const void* identity_ = nullptr;
};

ThreadState& this_thread_state();

}  // namespace runnel::detail
