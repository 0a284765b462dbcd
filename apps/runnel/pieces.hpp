// Divides a matrix among pieces, and the pieces among ranks.
#pragma once

#include <cstdint>
#include <span>

#include "input/sparse_matrix.hpp"
#include "ranks.hpp"
#include "runnel/halo.hpp"

namespace runnel::command {

/// The rows of a rank's pieces, if the pieces are equal blocks.
RowRange rows_of_rank(Index rows, Index pieces, const Ranks& ranks);

/// Piece k owns the rows whose colour is k or, if there are no colours, the k-th equal block. Of K
/// pieces, rank r of R holds those from floor(r K / R) on. Only without colours may the matrix be
/// an excerpt, which must be that of rows_of_rank().
HaloPlan plan_pieces(const SparseMatrix& matrix, Index pieces, std::span<const std::int32_t> colors,
                     const Queue& queue, const std::vector<Scratch>& scratch = {},
                     const Ranks& ranks = Ranks::alone());

}  // namespace runnel::command
