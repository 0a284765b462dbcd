// The calls of <runnel/coloring.hpp> for points that are spread over ranks.
//
// Each rank passes its own points, which may be none, and gets their colours. The points are
// numbered from 0, rank after rank, and a graph's indices are those numbers. Each call is
// collective, takes the same number of pieces on all ranks, and throws on all if it fails on any.
#pragma once

#include "runnel/coloring.hpp"
#include "runnel/mpi/communicator.hpp"

namespace runnel::detail {
RUNNEL_API Array<int> color_points_across(const mpi::Communicator& ranks,
                                          const RawNumbers& coordinates, Index pieces,
                                          const ColoringOptions& options);
}

namespace runnel::mpi {

/// Distinct points get the colours that one process would give them. No point leaves its rank.
template <class T, int N>
Array<int> color_by_coordinates(const Communicator& ranks, const Array<T, N>& coordinates,
                                Index pieces, const ColoringOptions& options = {}) {
  return detail::color_points_across(ranks, detail::raw_numbers(coordinates), pieces, options);
}

/// Uses PT-Scotch, or METIS if there is only one rank, and throws `unsupported` if Runnel was built
/// without that. Of several weights for each point, PT-Scotch balances only the sum, in which each
/// counts as a share of its own total.
RUNNEL_API Array<int> color_by_graph(const Communicator& ranks, const Relation<>& graph,
                                     Index pieces, const ColoringOptions& options = {});
/// Not collective.
RUNNEL_API bool can_color_by_graph(const Communicator& ranks);

/// Every rank gets the measures of all pieces.
RUNNEL_API PartitionMeasures measure_partition(const Communicator& ranks, const Relation<>& graph,
                                               const Array<int>& colors, Index pieces,
                                               const ColoringOptions& options = {});

}  // namespace runnel::mpi
