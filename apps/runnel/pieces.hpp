// Divides a matrix among pieces.
#pragma once

#include <cstdint>
#include <span>

#include "input/sparse_matrix.hpp"
#include "runnel/halo.hpp"

namespace runnel::command {

/// Piece k owns the rows whose colour is k or, if there are no colours, the k-th equal block.
HaloPlan plan_pieces(const SparseMatrix& matrix, Index pieces, std::span<const std::int32_t> colors,
                     const Queue& queue, const std::vector<Scratch>& scratch = {});

}  // namespace runnel::command
