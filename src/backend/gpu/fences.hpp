// Ordering foreign code after what a stream has, and the stream after that code.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "backend/gpu/context.hpp"

namespace runnel::detail {

/// Loads CUPTI if the completion or a check needs it.
TaskPlan plan_gpu_task(Completion asked);

/// One for each stream. It is used by one thread at a time, with the context current.
class Fences {
 public:
  explicit Fences(Context& context) : context_(context) {}

  /// `start`, if given, is an event for all that the stream has, or null if all that is done. The
  /// code's work is fenced even if it throws. Returns whether that left an event for its end. With
  /// `defers_end`, it is then for the caller to make the stream wait for that event.
  bool run(ForeignCode& code, NativeStream stream, std::optional<NativeEvent> start,
           bool defers_end);
  /// Gives that event away, for a spare one or for null.
  NativeEvent trade_end(NativeEvent spare) { return std::exchange(context_end_, spare); }

 private:
  class Observation;

  void run_body(ForeignCode& code);
  void run_observed(ForeignCode& code);
  void run_checked(ForeignCode& code);
  void hold_context_back();
  void wait_for_context();
  /// The events for the ends of other streams' work.
  NativeEvent end_event(std::size_t index);

  Context& context_;
  NativeEvent own_start_ = nullptr;
  NativeEvent context_end_ = nullptr;
  std::vector<NativeEvent> ends_;

  // Of the task that is running.
  NativeStream stream_ = nullptr;
  NativeEvent start_ = nullptr;
  bool has_end_ = false, defers_end_ = false;
  std::exception_ptr thrown_;
};

}  // namespace runnel::detail
