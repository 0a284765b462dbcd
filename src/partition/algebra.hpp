// Operations on sets alone, of either form and in any frames.
#pragma once

#include <span>

#include "index/sets.hpp"
#include "partition/workspace.hpp"

namespace runnel::detail {

/// Piece by piece. An operand of one piece is paired with every piece of the other.
Sets combine(Workspace& work, SetOperation operation, const Sets& left, const Sets& right);
Sets clip(Workspace& work, const Sets& sets, const Region& region);
/// For tables in one frame. `sibling_shift` is as in Pairing.
Sets combine_aligned(Workspace& work, SetOperation operation, const Sets& left, const Sets& right,
                     Count sibling_shift = none);

Sets union_of_pieces(Workspace& work, const Sets& sets);
Sets intersection_of_pieces(Workspace& work, const Sets& sets);
Sets disjoint_pieces(Workspace& work, const Sets& sets);

/// Cuts a set in ascending order, in proportion to weights that have been summed: `sums` rises
/// from 0 to their total.
Sets cut(Workspace& work, const Sets& space, std::span<const Count> sums);

/// One list of the pieces of all these, made on the host.
Sets concatenate(int dimensions, std::span<const Sets> lists);

}  // namespace runnel::detail
