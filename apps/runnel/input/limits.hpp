// How large an input may be.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "runnel/config.hpp"

namespace runnel::command {

inline constexpr Index max_rows = std::numeric_limits<std::int32_t>::max();
inline constexpr Index max_pieces = 65'536;
inline constexpr Index max_cells_on_a_face = 64;
inline constexpr std::size_t max_line_bytes = std::size_t{256} << 20;

/// Why a matrix of this size passes a limit or cannot fit in memory, if that is so. The sizes are
/// reals because they may be products of whatever a file claims. `listed` is how many entries a
/// reader collects before it assembles the matrix.
std::optional<std::string> why_too_large(double rows, double entries, double listed = 0);

/// The lowest memory limit of the control groups that a file like /proc/self/cgroup names, and of
/// their ancestors, in either version of the hierarchy. Infinite if there is none.
double control_group_bytes(const std::string& membership, const std::string& hierarchy);

}  // namespace runnel::command
