#pragma once

#include "runnel/grid.hpp"
#include "runnel/mpi/communicator.hpp"

namespace runnel::detail {
RUNNEL_API RawGrid make_grid_across(const mpi::Communicator& ranks, const Queue& queue,
                                    const GridShape& shape, std::string_view name);
}

namespace runnel::mpi {

/// Cuts the box into a block for each rank, as evenly as can be, with the last axis varying fastest
/// among the ranks. It is collective. Throws `invalid_argument` on all ranks if their boxes or
/// options differ, or if the given `blocks` cannot multiply to their number.
template <int N>
Grid<N> make_grid(const Communicator& ranks, const Queue& queue, const Box<N>& points,
                  const GridOptions<N>& options = {}) {
  return detail::GridAccess::wrap<Grid<N>>(
      detail::make_grid_across(ranks, queue, detail::shape_of(points, options), options.name));
}

}  // namespace runnel::mpi
