// Reads files that hold one value for each row. Every failure is a BadInput.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runnel/config.hpp"

namespace runnel::command {

/// One piece number a line, each below `pieces`.
std::vector<std::int32_t> read_colors(const std::string& path, Index rows, Index pieces);

/// A Matrix Market matrix of one column or one row, or a plain list of numbers.
std::vector<double> read_right_hand_side(const std::string& path, Index rows);

}  // namespace runnel::command
