#include "metis.hpp"

#include <metis.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <limits>
#include <new>
#include <stdexcept>

#include "bad_input.hpp"

namespace runnel::command {
namespace {

/// METIS prints its complaints to standard output, which is for the report alone.
class OutputDiverted {
 public:
  OutputDiverted() {
    std::fflush(stdout);
    dup2(STDERR_FILENO, STDOUT_FILENO);
  }
  OutputDiverted(const OutputDiverted&) = delete;
  OutputDiverted& operator=(const OutputDiverted&) = delete;
  ~OutputDiverted() {
    std::fflush(stdout);
    dup2(saved_, STDOUT_FILENO);
    close(saved_);
  }

 private:
  int saved_ = dup(STDOUT_FILENO);
};

/// METIS needs each edge at both its ends, with one weight, and no loops.
SparseMatrix undirected_graph(const Problem& problem) {
  const SparseMatrix& matrix = problem.matrix;
  const bool weighted = problem.kind == Problem::Kind::graph;
  std::vector<Entry> edges;
  for (std::int32_t row = 0; row < matrix.rows(); ++row) {
    for (Index e = matrix.offsets[row]; e < matrix.offsets[row + 1]; ++e) {
      if (matrix.columns[e] == row) continue;
      edges.push_back({row, matrix.columns[e], (weighted ? std::abs(matrix.values[e]) : 1) / 2});
    }
  }
  return assemble(matrix.rows(), edges, Mirror::equal);
}

/// Rounds up, and scales down as far as is needed for METIS to add them without overflow.
template <class Weight>
std::vector<idx_t> to_weights(const std::vector<Weight>& given, double least) {
  constexpr double most_in_all = 1 << 29;
  // The total is in units so large that it cannot overflow.
  constexpr double unit = 0x1p64;
  double total = 0;
  for (const Weight weight : given) total += static_cast<double>(weight) / unit;
  const double scale = total > most_in_all / unit ? most_in_all / unit / total : 1;
  std::vector<idx_t> weights;
  weights.reserve(given.size());
  for (const Weight weight : given) {
    const double scaled = std::ceil(static_cast<double>(weight) * scale);
    weights.push_back(static_cast<idx_t>(std::max(least, scaled)));
  }
  return weights;
}

}  // namespace

void require_metis() {}

std::vector<std::int32_t> color_with_metis(const Problem& problem, Index pieces) {
  const SparseMatrix graph = undirected_graph(problem);
  if (graph.entries() > std::numeric_limits<idx_t>::max() / 2) {
    throw BadInput("{}: {} edges are too many for this METIS; use --method blocks or --colors",
                   problem.name, graph.entries() / 2);
  }
  std::vector<idx_t> offsets(graph.offsets.begin(), graph.offsets.end());
  std::vector<idx_t> neighbours(graph.columns.begin(), graph.columns.end());
  std::vector<idx_t> edge_weights = to_weights(graph.values, 1);
  std::vector<idx_t> row_weights = to_weights(problem.row_weights, 0);
  std::vector<idx_t> colors(graph.rows());
  auto rows = static_cast<idx_t>(graph.rows());
  auto constraints = static_cast<idx_t>(std::max<Index>(problem.weights_per_row, 1));
  auto parts = static_cast<idx_t>(pieces);
  idx_t cut = 0;

  const OutputDiverted diverted;
  const int status = METIS_PartGraphKway(&rows, &constraints, offsets.data(), neighbours.data(),
                                         row_weights.empty() ? nullptr : row_weights.data(),
                                         nullptr, edge_weights.data(), &parts, nullptr, nullptr,
                                         nullptr, &cut, colors.data());
  if (status == METIS_ERROR_MEMORY) throw std::bad_alloc();
  if (status != METIS_OK) {
    throw std::runtime_error(fmt::format("{}: METIS failed with status {}", problem.name, status));
  }
  return {colors.begin(), colors.end()};
}

}  // namespace runnel::command
