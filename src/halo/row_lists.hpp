// The loops that make the lists of a migration, and that renumber points. They are exported for
// Runnel::mpi, which has no kernels of its own. Each runs on the device, and waits.
#pragma once

#include "halo/list_exchange.hpp"
#include "runnel/detail/raw_relation.hpp"

namespace runnel::detail {

/// The numbers of a range.
RUNNEL_API Array<Index> count_through(Device device, Box<> range);

/// Where each point is among those of disjoint pieces, laid end to end. `all` is their union.
RUNNEL_API Array<Index> places_among(Device device, const Partition<>& pieces,
                                     const IndexSpace<>& all, const Array<Index>& points);

/// Sets found[i] to values[k] if points[i] is the k-th point of the set, and else to -1.
RUNNEL_API void look_up(Device device, const Array<Index>& found, const RawArray& points,
                        IntegerType type, const IndexSpace<>& set, const Array<Index>& values);

/// The differences of the offsets. Throws `invalid_argument` unless they ascend from 0.
RUNNEL_API Array<Index> lengths_between(Device device, const RawArray& offsets, IntegerType type);
RUNNEL_API Array<Index> offsets_from(Device device, const Array<Index>& lengths);

/// The lists of the entries of those rows.
RUNNEL_API RankLists entries_of(Device device, const RankLists& rows, const Array<Index>& offsets);

}  // namespace runnel::detail
