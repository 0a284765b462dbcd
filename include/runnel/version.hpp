#pragma once

#include <string_view>

#include "runnel/config.hpp"

namespace runnel {

/// The library's version, as "major.minor.patch".
RUNNEL_API std::string_view version();

}  // namespace runnel
