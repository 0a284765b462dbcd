#pragma once

#include "color/color_job.hpp"

namespace runnel::detail {

/// If there are previous colours, renumbers the pieces so that many points keep theirs, and never
/// fewer than as they are. It is collective.
void keep_previous_colors(const ColorJob& job, const Array<int>& colors);

}  // namespace runnel::detail
