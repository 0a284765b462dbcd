// The operations that make a stretch of an array valid on a device.
#pragma once

#include "array/array_state.hpp"
#include "schedule/lane.hpp"

namespace runnel::detail {

/// Placements that wait for the arrays to be unlocked.
using Placements = SmallVector<Placement, 4>;

/// Places the fills and transfers that `span` needs to be valid on `device`. Neighbouring ranges
/// with one source travel together. The array must be locked.
void make_valid(ArrayState& array, RangeMap::Span span, Device device, Placements& placements);

}  // namespace runnel::detail
