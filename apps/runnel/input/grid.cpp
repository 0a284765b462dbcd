#include "input/grid.hpp"

#include <algorithm>
#include <charconv>

#include "bad_input.hpp"
#include "input/limits.hpp"

namespace runnel::command {
namespace {

void check_grid_size(const std::string& name, double rows, double entries) {
  if (const auto why = why_too_large(rows, entries)) throw BadInput("{}: {}", name, *why);
}

}  // namespace

void Grid::check_room_for(Index rows) const {
  const Index entries = std::min(stencil.entries_before(stencil.rows()), rows * (2 * axes + 1));
  check_grid_size(name, static_cast<double>(rows), static_cast<double>(entries));
}

Grid parse_grid(std::string_view text) {
  const std::string name = fmt::format("--grid {}", text);
  Index extents[Stencil::most_axes] = {1, 1, 1};
  double points = 1;
  const char* next = text.data();
  const char* const end = next + text.size();
  for (int axis = 0; axis < Stencil::most_axes; ++axis) {
    const auto [past, error] = std::from_chars(next, end, extents[axis]);
    if (error != std::errc{} || extents[axis] < 1) break;
    points *= static_cast<double>(extents[axis]);
    if (past == end) {
      if (points > max_rows) check_grid_size(name, points, points);
      return {name, axis + 1, Stencil(axis + 1, extents)};
    }
    if (*past != 'x' && *past != 'X') break;
    next = past + 1;
  }
  throw BadInput("{}: expected one to three positive sizes, such as 1000, 64x64 or 32x32x32", name);
}

}  // namespace runnel::command
