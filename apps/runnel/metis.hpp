#pragma once

#include <cstdint>
#include <vector>

#include "input/problem.hpp"

namespace runnel::command {

/// Throws BadInput if this build has no METIS.
void require_metis();

/// A piece for each row, chosen by METIS to cut few entries. A graph's weights count. There must be
/// at least two pieces, and more rows than pieces.
std::vector<std::int32_t> color_with_metis(const Problem& problem, Index pieces);

}  // namespace runnel::command
