// Chooses each row's piece, as --method asks.
#pragma once

#include <string>

#include "source.hpp"

namespace runnel::command {

/// Throws BadInput if this build lacks the library for the one that is asked for.
Method choose_method(const Arguments& arguments, const Ranks& ranks);

/// What has chosen the pieces, for the report.
std::string name_of_method(const Arguments& arguments, Method method, const Source& source,
                           const Ranks& ranks);

/// The colours of all rows. It is collective.
std::vector<std::int32_t> choose_colors(const Source& source, Method method, Device device,
                                        const Ranks& ranks);

}  // namespace runnel::command
