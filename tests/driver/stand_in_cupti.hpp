// A stand-in for CUPTI. It makes no records, but notes the uses that would crash the real one.
#pragma once

#include <functional>

namespace stand_in {

/// A launch as CUPTI sees it: the subscriber hears of both ends, and it takes a buffer if traced.
void traced_launch(const std::function<void()>& meanwhile);

struct Tracing {
  bool is_on, has_subscriber;
  int buffers_held, forced_flushes;
  int crashes;  ///< Forced flushes and stops during a traced launch.
};
Tracing tracing();

}  // namespace stand_in
