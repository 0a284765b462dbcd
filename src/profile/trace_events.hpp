#pragma once

#include <cstdio>
#include <optional>

#include "profile/profile.hpp"

namespace runnel::detail {

/// In the JSON of Chrome's trace events. An error stays in the file's state.
void write_trace_events(std::FILE* file, const Profile& profile, std::optional<int> rank);

}  // namespace runnel::detail
