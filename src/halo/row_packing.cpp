#include "halo/row_packing.hpp"

namespace runnel::detail {

Event launch_rows(const Queue& queue, Index runs, const PackRows& body,
                  const LaunchOptions& options) {
  return queue.parallel_for(runs, body, options);
}

Event launch_rows(const Queue& queue, Index runs, const UnpackRows& body,
                  const LaunchOptions& options) {
  return queue.parallel_for(runs, body, options);
}

}  // namespace runnel::detail
