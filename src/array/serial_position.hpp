// Where a task stands in the serial order, in which each task runs at the moment it is submitted.
#pragma once

#include <atomic>
#include <cstdint>

#include "core/small_vector.hpp"
#include "core/sync.hpp"
#include "core/this_thread.hpp"

namespace runnel::detail {

/// Tasks form trees. A root is submitted from outside any task, and a child by its parent's body.
/// The serial order walks those trees depth first.
class SerialPosition {
 public:
  /// For a task that `thread`, the calling one, is submitting. `parent` is null for a root.
  SerialPosition(const SerialPosition* parent, bool holds_arrays, ThreadState& thread) {
    // A task's number is unique in the process, and grows on each thread.
    if (thread.next_task_number % numbers_in_block == 0) thread.next_task_number = take_numbers();
    const std::uint64_t number = thread.next_task_number++;
    if (parent != nullptr) {
      follow(*parent);
    } else {
      root_time_ = holds_arrays ? submission_clock.fetch_add(2) + 1 : submission_clock.load();
      root_number_ = number;
    }
    lineage_.push_back(number);
  }

  /// Never smaller for a later tree. Roots that hold no arrays may share a value.
  [[nodiscard]] std::uint64_t root_time() const { return root_time_; }

  /// Whether this task and all its descendants come before what the body of `running` does now.
  /// It is false where the order is unknown: between roots that hold no arrays and come from
  /// different threads, and between tasks whose common ancestor is too many generations back.
  [[nodiscard]] bool precedes(const SerialPosition& running) const;

 private:
  static constexpr std::uint64_t numbers_in_block = std::uint64_t{1} << 24;
  /// Even. Only a root that holds arrays moves it on, and takes the odd number between, so that
  /// other submissions need no locked instruction.
  alignas(cache_line) static inline std::atomic<std::uint64_t> submission_clock = 2;

  static std::uint64_t take_numbers();
  void follow(const SerialPosition& parent);
  [[nodiscard]] std::uint64_t oldest_depth() const { return depth_ + 1 - lineage_.size(); }
  [[nodiscard]] std::uint64_t number_at(std::uint64_t depth) const {
    return lineage_[depth - oldest_depth()];
  }

  std::uint64_t root_time_ = 0, root_number_ = 0;
  std::uint64_t depth_ = 0;                // Zero for a root.
  SmallVector<std::uint64_t, 1> lineage_;  // The numbers of the nearest ancestors, then its own.
};

}  // namespace runnel::detail
