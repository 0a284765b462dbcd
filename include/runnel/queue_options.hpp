// The choices that a queue takes.
#pragma once

#include <string_view>

namespace runnel {

enum class Order {
  in_order,  ///< Each operation starts after the one before it.
  dataflow,  ///< Only views and events order operations; the rest run side by side.
};

/// How kernels reach the driver. The same program computes the same thing under each.
enum class Submission {
  instant,    ///< The calling thread launches each at once, outside a Replay.
  worker,     ///< A launch thread does, so that the caller returns sooner.
  automatic,  ///< Whichever of `batched` and `worker` measures better.
  /// As `instant`, but kernels that come faster than they could be launched are held for a moment,
  /// and go out as one graph. A body that captures a plain pointer is never held.
  batched,
};

enum class Priority { low, normal, high };

struct QueueOptions {
  std::string_view name = {};
  Order order = Order::in_order;
  /// RUNNEL_SUBMISSION, if set, takes the place of `batched`.
  Submission submission = Submission::batched;
  Priority priority = Priority::normal;
};

}  // namespace runnel
