// A task that holds an Array by value takes no place in that array's order until it opens it. By
// then a later submission may have come first, and the task would see a value from its future.
#pragma once

#include <cstdint>

#include "array/array_state.hpp"

namespace runnel::detail {

/// A task's place among all submissions, and what has been written since to the arrays it holds.
/// Whatever a task does counts as done at its own place, however late it runs.
class TaskOrder {
 public:
  /// For a task that this thread is submitting.
  explicit TaskOrder(bool holds_arrays);
  TaskOrder(const TaskOrder&) = delete;
  TaskOrder& operator=(const TaskOrder&) = delete;
  ~TaskOrder();

  /// `work` is the task itself.
  void hold(const RawArray& array, const Work& work);

  /// Notes that this thread is submitting a write. The array must be locked.
  static void note_write(ArrayState& array, Index begin, Index end, const Work& writer);
  /// Throws `invalid_state` if this thread runs a task that holds these elements, and a later
  /// submission writes them. The array must be locked.
  static void check_turn(const ArrayState& array, Index begin, Index end);

 private:
  /// Whether a write that `writer` makes now, or else the program, comes after this task.
  [[nodiscard]] bool precedes(const TaskOrder* writer) const;

  std::uint64_t own_;         // Grows with the time of submission.
  std::uint64_t parent_ = 0;  // The same of the task that submitted this one, if any.
  std::uint64_t root_;        // The same of its oldest ancestor, or of itself.
  HeldArray* held_ = nullptr;
};

}  // namespace runnel::detail
