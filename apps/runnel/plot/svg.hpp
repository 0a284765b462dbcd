// A picture of square panels side by side, under a title.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runnel/config.hpp"

namespace runnel::command {

inline constexpr double panel_side = 560;

struct Panel {
  std::string caption;
  std::string shapes;  ///< SVG elements, from the origin to `panel_side` across.
  double height = panel_side;
};

/// The title may be any bytes but control characters.
std::string as_svg(std::string_view title, const std::vector<Panel>& panels);

/// Pieces with near numbers differ clearly.
std::string fill_of_piece(Index piece);

}  // namespace runnel::command
