#pragma once

#include <cstdint>
#include <vector>

#include "runnel/config.hpp"

namespace runnel::detail {

/// This rank's rows of a graph as METIS and PT-Scotch need it: each edge once at both its ends,
/// with one weight, and no loops. All ranks' weights of one kind add up without overflow.
struct HostGraph {
  [[nodiscard]] Index rows() const { return static_cast<Index>(offsets.size()) - 1; }

  std::vector<Index> offsets, neighbors;
  Index all_rows = 0, all_entries = 0;
  Index weights_per_row = 0;
  bool has_edge_weights = false;
  std::vector<std::int32_t> weights, edge_weights;
};

}  // namespace runnel::detail
