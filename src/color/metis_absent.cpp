// Takes the place of metis.cpp where METIS was not found.
#include "color/peers.hpp"
#include "runnel/error.hpp"

namespace runnel {

bool can_color_by_graph() { return false; }

void detail::Peers::require_partitioner() const {
  throw Error(ErrorCode::unsupported,
              "color_by_graph: Runnel was built without METIS; install it (libmetis-dev) and build "
              "again, or use color_by_coordinates");
}

std::vector<int> detail::Peers::cut_graph(const HostGraph& /*graph*/, Index /*pieces*/) const {
  require_partitioner();
  return {};
}

}  // namespace runnel
