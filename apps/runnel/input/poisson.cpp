#include <algorithm>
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

void append_rows(const Grid& grid, Index begin, Index end, SparseMatrix& matrix) {
  const auto [nx, ny, nz] = grid.extents;
  for (Index row = begin; row < end;) {
    const Index y = row / nx % ny;
    const Index z = row / nx / ny;
    for (Index x = row % nx; x < nx && row < end; ++x, ++row) {
      if (z > 0) matrix.append(row - nx * ny, -1);
      if (y > 0) matrix.append(row - nx, -1);
      if (x > 0) matrix.append(row - 1, -1);
      matrix.append(row, 2 * grid.axes);
      if (x + 1 < nx) matrix.append(row + 1, -1);
      if (y + 1 < ny) matrix.append(row + nx, -1);
      if (z + 1 < nz) matrix.append(row + nx * ny, -1);
      matrix.end_row();
    }
  }
}

}  // namespace

Problem poisson_problem(std::string_view text, const std::function<RowSet(Index)>& choose) {
  const Grid grid = parse_grid(text);
  const auto& [axes, extents] = grid;
  double points = 1;
  for (const Index extent : extents) points *= static_cast<double>(extent);
  double entries = points;
  for (const Index extent : extents) entries += 2 * (points - points / static_cast<double>(extent));
  const auto check_size = [&](double some_rows, double some_entries) {
    const auto why = why_too_large(some_rows, some_entries);
    if (why) throw BadInput("--grid {}: {}", text, *why);
  };
  if (points > max_rows) check_size(points, entries);
  const auto all_rows = static_cast<Index>(points);
  const RowSet own = choose ? choose(all_rows) : RowSet(0, all_rows);
  const Index rows = own.size();
  const Index most_entries = std::min(static_cast<Index>(entries), rows * (2 * axes + 1));
  check_size(static_cast<double>(rows), static_cast<double>(most_entries));

  Problem problem{.name = fmt::format("--grid {}", text), .known_symmetric = true};
  SparseMatrix& matrix = problem.matrix;
  if (choose) matrix.excerpt = {own, all_rows, static_cast<Index>(entries)};
  reserve_large(matrix.offsets, rows + 1);
  reserve_large(matrix.columns, most_entries);
  reserve_large(matrix.values, most_entries);
  for (const RowSet::Run& run : own.runs()) append_rows(grid, run.begin, run.end, matrix);
  return problem;
}

}  // namespace runnel::command
