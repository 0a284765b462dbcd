// The operations that make a stretch of an array valid on a device.
#pragma once

#include "array/array_state.hpp"
#include "schedule/lane.hpp"

namespace runnel::detail {

/// Placements that wait for the arrays to be unlocked.
using Placements = SmallVector<Placement, 4>;

/// Places the fills and transfers that `span` needs to be valid on `device`. Neighbouring ranges
/// with one source travel together. The array must be locked.
void make_valid(ArrayState& array, RangeMap::Span span, Device device, const Work& cause,
                Placements& placements) RUNNEL_REQUIRES(array.lock);

/// Places the copies of `count` elements from `first` on into the start of an unused array, each on
/// a device that has them. Both arrays must be locked.
void duplicate(ArrayState& array, Index first, Index count, ArrayState& fresh, const Work& cause,
               Placements& placements) RUNNEL_REQUIRES(array.lock, fresh.lock);

}  // namespace runnel::detail
