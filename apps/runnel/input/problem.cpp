#include "input/problem.hpp"

#include <cmath>

#include "input/gmsh.hpp"
#include "input/grid.hpp"
#include "input/large_vector.hpp"
#include "input/matrix_market.hpp"
#include "input/metis_graph.hpp"
#include "input/symmetry.hpp"
#include "input/text_file.hpp"

namespace runnel::command {
namespace {

Problem read_matrix(TextFile& file, const MarketHeader& header, bool values_needed,
                    const Share& share) {
  if (header.rows != header.columns) {
    file.refuse("the matrix must be square, but has {} rows and {} columns", header.rows,
                header.columns);
  }
  Problem problem{.has_both_triangles = share.has_both_triangles};
  const std::vector<Entry> entries =
      read_market_entries(file, header, values_needed, {share, header.rows}).list;
  if (header.mirror == Mirror::none) {
    problem.matrix = assemble(header.rows, entries, Mirror::none);
  } else if (values_needed) {
    problem.matrix = assemble_symmetric(header.rows, entries, header.mirror,
                                        problem.has_both_triangles, file.path());
  } else {
    problem.matrix = assemble(header.rows, entries, Mirror::equal);
  }
  problem.known_symmetric = header.mirror == Mirror::equal;
  if (header.field == MarketField::complex) problem.kind = Problem::Kind::complex;
  if (header.field == MarketField::pattern) problem.kind = Problem::Kind::graph;
  return problem;
}

Problem read_mesh(TextFile& file, const Share& share) {
  Problem problem{.kind = Problem::Kind::graph, .known_symmetric = true};
  problem.mesh = read_gmsh(file);  // Within the braces, g++ 12 would free twice if this threw.
  problem.matrix = cell_graph(*problem.mesh, {share, problem.mesh->cells()}, file.path());
  return problem;
}

}  // namespace

Problem read_problem(const std::string& path, Need need, const Share& share) {
  TextFile file(path);
  const auto header = read_market_header(file, share.readers);
  Problem problem = header              ? read_matrix(file, *header, need == Need::values, share)
                    : starts_gmsh(file) ? read_mesh(file, share)
                                        : read_metis_graph(file, need != Need::pattern, share);
  problem.name = path;
  if (const auto entry = find_overflow(problem.matrix)) {
    throw BadInput("{}: the sum of the entries at row {}, column {} overflows a double", path,
                   entry->row + 1, entry->column + 1);
  }
  return problem;
}

Problem poisson_problem(std::string_view text) {
  const Grid grid = parse_grid(text);
  const Index rows = grid.stencil.rows();
  grid.check_room_for(rows);
  Problem problem{.name = grid.name, .known_symmetric = true};
  SparseMatrix& matrix = problem.matrix;
  reserve_large(matrix.offsets, rows + 1);
  reserve_large(matrix.columns, grid.stencil.entries_before(rows));
  reserve_large(matrix.values, grid.stencil.entries_before(rows));
  for (Index row = 0; row < rows; ++row) {
    grid.stencil.for_each_entry(row,
                                [&](Index column, double value) { matrix.append(column, value); });
    matrix.end_row();
  }
  return problem;
}

void check_solvable(const Problem& problem) {
  const SparseMatrix& matrix = problem.matrix;
  if (problem.kind == Problem::Kind::complex) {
    throw BadInput("{}: the matrix is complex, and solve needs a real one", problem.name);
  }
  if (const auto entry = problem.known_symmetric ? std::nullopt : find_asymmetry(matrix)) {
    throw BadInput("{}: the matrix is not symmetric: {}", problem.name,
                   describe_pair(matrix, *entry));
  }
  const bool graph = problem.kind == Problem::Kind::graph;
  for (Index row = 0; row < matrix.rows(); ++row) {
    const double diagonal = graph ? 1 + degree(matrix, row) : matrix.diagonal(row);
    if (!std::isfinite(diagonal)) {
      throw BadInput("{}: the sum of the weights at vertex {} overflows a double", problem.name,
                     row + 1);
    }
    if (diagonal <= 0) {
      throw BadInput("{}: the matrix is not positive definite: row {} has {} on the diagonal",
                     problem.name, row + 1, diagonal);
    }
  }
}

void convert_graph(Problem& problem) {
  if (problem.kind != Problem::Kind::graph) return;
  problem.matrix = shifted_laplacian(problem.matrix);
  problem.kind = Problem::Kind::real;
}

}  // namespace runnel::command
