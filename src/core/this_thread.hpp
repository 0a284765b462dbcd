// What Runnel knows about the calling thread.
#pragma once

#include <cstdint>

#include "runnel/detail/interruption.hpp"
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

class ResumedLoops;
class TaskOrder;
struct ReplayState;

struct ThreadState {
  /// Stands for the thread. Unlike an address, no later thread gets it.
  const void* identity() { return identity_ != nullptr ? identity_ : make_identity(); }

  Event running;  ///< The operation whose body this thread is in.
  /// The innermost operation that this thread is running and that ends when its body returns, which
  /// a task on a GPU does not. Such a body may drop a borrowed array without waiting for itself.
  Event running_on_cpu;
  TaskOrder* task = nullptr;           ///< Set if `running` is a task or a host task.
  ReplayState* replay = nullptr;       ///< The Replay whose step this thread is in.
  std::uint64_t next_task_number = 0;  ///< See SerialPosition.
  bool in_loop_body = false;
  bool submits_own_loops = false;  ///< See polling_thread.hpp for these two.
  ResumedLoops* resumed_loops = nullptr;
  SleepObserver* observer = nullptr;
  Interruption interruption = nullptr;

 private:
  const void* make_identity();

  const void* identity_ = nullptr;
};

/// Inlined, it would ask the loader for the address at each use, and not once in each function.
[[gnu::const, gnu::noinline]] inline ThreadState& this_thread_state() {
  thread_local ThreadState state;
  return state;
}

}  // namespace runnel::detail
