#include "input/problem.hpp"

#include <cmath>

#include "input/matrix_market.hpp"
#include "input/metis_graph.hpp"
#include "input/text_file.hpp"

namespace runnel::command {
namespace {

Problem read_matrix(TextFile& file, const MarketHeader& header) {
  if (header.rows != header.columns) {
    file.refuse("the matrix must be square, but has {} rows and {} columns", header.rows,
                header.columns);
  }
  Problem problem;
  problem.matrix = assemble(header.rows, read_market_entries(file, header), header.mirror);
  problem.known_symmetric = header.mirror == Mirror::equal;
  if (header.field == MarketField::complex) problem.kind = Problem::Kind::complex;
  if (header.field == MarketField::pattern) problem.kind = Problem::Kind::graph;
  return problem;
}

}  // namespace

Problem read_problem(const std::string& path) {
  TextFile file(path);
  const auto header = read_market_header(file);
  Problem problem = header ? read_matrix(file, *header) : read_metis_graph(file);
  problem.name = path;
  if (const auto entry = find_overflow(problem.matrix)) {
    throw BadInput("{}: the sum of the entries at row {}, column {} is not finite", path,
                   entry->row + 1, entry->column + 1);
  }
  return problem;
}

void check_solvable(const Problem& problem) {
  const SparseMatrix& matrix = problem.matrix;
  if (problem.kind == Problem::Kind::complex) {
    throw BadInput("{}: the matrix is complex, and solve needs a real one", problem.name);
  }
  if (const auto entry = problem.known_symmetric ? std::nullopt : find_asymmetry(matrix)) {
    throw BadInput(
        "{0}: the matrix is not symmetric: row {1}, column {2} holds {3}, but row {2}, column {1} "
        "holds {4}",
        problem.name, entry->row + 1, entry->column + 1, entry->value,
        matrix.at(entry->column, entry->row));
  }
  const bool graph = problem.kind == Problem::Kind::graph;
  for (Index row = 0; row < matrix.rows(); ++row) {
    const double diagonal = graph ? 1 + degree(matrix, row) : matrix.diagonal(row);
    if (!std::isfinite(diagonal)) {
      throw BadInput("{}: the sum of the weights at vertex {} is not finite", problem.name,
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
