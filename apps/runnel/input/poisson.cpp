#include <array>
#include <charconv>

#include "bad_input.hpp"
#include "input/large_vector.hpp"
#include "input/limits.hpp"
#include "input/problem.hpp"

namespace runnel::command {
namespace {

struct Grid {
  int axes = 0;
  std::array<Index, 3> extents = {1, 1, 1};
};

Grid parse_grid(std::string_view text) {
  Grid grid;
  const char* next = text.data();
  const char* const end = next + text.size();
  while (grid.axes < 3) {
    Index& extent = grid.extents[grid.axes++];
    const auto [past, error] = std::from_chars(next, end, extent);
    if (error != std::errc{} || extent < 1) break;
    if (past == end) return grid;
    if (*past != 'x' && *past != 'X') break;
    next = past + 1;
  }
  throw BadInput("--grid {}: expected one to three positive sizes, such as 1000, 64x64 or 32x32x32",
                 text);
}

}  // namespace

Problem poisson_problem(std::string_view text) {
  const auto [axes, extents] = parse_grid(text);
  double points = 1;
  for (const Index extent : extents) points *= static_cast<double>(extent);
  double entries = points;
  for (const Index extent : extents) entries += 2 * (points - points / static_cast<double>(extent));
  if (const auto why = why_too_large(points, entries)) throw BadInput("--grid {}: {}", text, *why);

  Problem problem{.name = fmt::format("--grid {}", text), .known_symmetric = true};
  SparseMatrix& matrix = problem.matrix;
  reserve_large(matrix.offsets, static_cast<std::size_t>(points) + 1);
  reserve_large(matrix.columns, static_cast<std::size_t>(entries));
  reserve_large(matrix.values, static_cast<std::size_t>(entries));
  const auto [nx, ny, nz] = extents;
  for (Index z = 0; z < nz; ++z) {
    for (Index y = 0; y < ny; ++y) {
      for (Index x = 0; x < nx; ++x) {
        const Index row = matrix.rows();
        if (z > 0) matrix.append(row - nx * ny, -1);
        if (y > 0) matrix.append(row - nx, -1);
        if (x > 0) matrix.append(row - 1, -1);
        matrix.append(row, 2 * axes);
        if (x + 1 < nx) matrix.append(row + 1, -1);
        if (y + 1 < ny) matrix.append(row + nx, -1);
        if (z + 1 < nz) matrix.append(row + nx * ny, -1);
        matrix.end_row();
      }
    }
  }
  return problem;
}

}  // namespace runnel::command
