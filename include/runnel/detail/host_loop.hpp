// Runs a loop on all the cores that this process may use.
#pragma once

#include "runnel/config.hpp"

namespace runnel::detail {

using RangeFunction = void (*)(const void* context, Index begin, Index end);

/// Calls `function` on disjoint ranges that cover [0, count), on this thread and on idle workers,
/// and returns when all have returned. If any throws, one of the exceptions is rethrown.
RUNNEL_API void run_host_loop(Index count, RangeFunction function, const void* context);

/// The most threads that a loop runs on.
RUNNEL_API int host_concurrency();

/// As run_host_loop(), calling `body(begin, end)`.
template <class Body>
void host_loop(Index count, const Body& body) {
  run_host_loop(
      count,
      [](const void* context, Index begin, Index end) {
        (*static_cast<const Body*>(context))(begin, end);
      },
      &body);
}

/// Where the nth of some nearly equal slices begins.
constexpr Index slice_start(Index count, Index slices, Index nth) {
  return count / slices * nth + count % slices * nth / slices;
}

}  // namespace runnel::detail
