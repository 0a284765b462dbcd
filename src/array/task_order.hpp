// A task that holds an Array by value takes no place in that array's order until it opens it. By
// then a later submission may have come first, and the task would see a value from its future.
#pragma once

#include "array/serial_position.hpp"
#include "array/transaction.hpp"

namespace runnel::detail {

/// A task's place among all submissions, and what has been written since to the arrays it holds.
/// Whatever a task does counts as done at its own place, however late it runs.
class TaskOrder {
 public:
  /// For a task that this thread is submitting.
  explicit TaskOrder(bool holds_arrays, ThreadState& thread = this_thread_state())
      : position_(thread.task == nullptr ? nullptr : &thread.task->position_, holds_arrays,
                  thread) {}
  TaskOrder(const TaskOrder&) = delete;
  TaskOrder& operator=(const TaskOrder&) = delete;
  ~TaskOrder();

  /// `work` is the task itself.
  void hold(const RawArray& array, const Work& work);

  /// Whether this thread runs a task that holds some of the array by value.
  static bool running_task_holds(const ArrayState& array);

  /// Notes that this thread is submitting a write. The array must be locked.
  static void note_write(const Use& write, const Work& writer);
  /// Throws `invalid_state` if this thread runs a task that holds these elements, and a later
  /// submission writes them. Two shared writes may come in either order. The array must be locked.
  static void check_turn(const Use& use);

 private:
  /// Calls `visit` with each of the running task's holds on the array.
  template <class Visit>
  static void for_each_running_hold(const ArrayState& array, Visit visit);

  const SerialPosition position_;
  HeldArray* held_ = nullptr;
};

}  // namespace runnel::detail
