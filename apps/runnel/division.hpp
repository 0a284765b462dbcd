#pragma once

#include <cstdint>
#include <vector>

#include "runnel/config.hpp"

namespace runnel::command {

/// The block that has a row, when piece k of K has those from floor(k n / K) on.
RUNNEL_FN inline Index block_of(Index row, Index rows, Index pieces) {
  return ((row + 1) * pieces - 1) / rows;
}

/// Which piece owns each row.
struct Division {
  /// The colours, also of equal blocks.
  [[nodiscard]] std::vector<std::int32_t> listed(Index rows) const {
    if (!colors.empty()) return colors;
    std::vector<std::int32_t> blocks(rows);
    for (Index row = 0; row < rows; ++row) {
      blocks[row] = static_cast<std::int32_t>(block_of(row, rows, pieces));
    }
    return blocks;
  }

  Index pieces = 1;
  std::vector<std::int32_t> colors;  ///< None for equal blocks.
};

}  // namespace runnel::command
