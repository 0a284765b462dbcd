// Divides a matrix among pieces, and the pieces among ranks.
#pragma once

#include <cstdint>
#include <span>

#include "device_matrix.hpp"
#include "ranks.hpp"
#include "runnel/halo.hpp"

namespace runnel::command {

/// Piece k owns the rows whose colour is k or, if there are no colours, the k-th equal block. Of K
/// pieces, rank r of R holds those from floor(r K / R) on. These are the rows of this rank's.
RowSet rows_of_rank(Index rows, Index pieces, std::span<const std::int32_t> colors,
                    const Ranks& ranks);

/// The matrix has the rows of rows_of_rank(). The colours are those of all rows.
HaloPlan plan_pieces(const DeviceMatrix& matrix, Index pieces, std::span<const std::int32_t> colors,
                     const Queue& queue, const std::vector<Scratch>& scratch = {},
                     const Ranks& ranks = Ranks::alone());

}  // namespace runnel::command
