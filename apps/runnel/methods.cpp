#include "methods.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "bad_input.hpp"
#include "runnel/error.hpp"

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

Box<> block_to_color(const Source& source) {
  const RowSet rows = source.rows_to_color();
  return rows.size() == 0 ? Box<>(0, 0) : Box<>(rows.runs()[0].begin, rows.runs()[0].end);
}

ColoringOptions weights_of(const Source& source, const DeviceMatrix& graph) {
  const Problem& problem = source.problem;
  ColoringOptions options{.device = Device()};
  if (problem.has_edge_weights) {
    const auto values = graph.values.host_write();
    for (double& value : values) value = std::abs(value);
    options.edge_weights = graph.values;
  }
  if (std::ranges::any_of(problem.row_weights, [](Index weight) { return weight > 0; })) {
    const Box<> block = block_to_color(source);
    const Array<Index, 2> weights({block.volume(), problem.weights_per_row}, "weights");
    const auto own = weights.host_write();
    std::copy_n(problem.row_weights.begin() + block.begin * problem.weights_per_row, weights.size(),
                own.data());
    options.weights = weights;
  }
  return options;
}

Array<int> colors_by_graph(const Source& source, Method method, const Ranks& ranks) {
  DeviceMatrix graph;
  ColoringOptions options;
  Array<int> colors;
  const auto cut = [&](const Ranks& among) {
    const OutputDiverted diverted;
    try {
      colors = among.color(csr(graph.offsets, graph.columns), source.division.pieces, options);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unsupported) throw;
      throw BadInput("{}: {}; use --method blocks or --colors", source.name, error.what());
    }
  };
  ranks.together([&] {
    graph = source.graph_to_color();
    options = weights_of(source, graph);
    if (method == Method::metis) cut(Ranks::alone());
  });
  if (method != Method::metis) cut(ranks);
  return colors;
}

Array<int> colors_by_coordinates(const Source& source, Device device, const Ranks& ranks) {
  const Box<> block = block_to_color(source);
  const Array<double, 2> centers({block.volume(), 3}, "centers");
  ranks.together([&] {
    const auto center = centers.host_write();
    for (Index cell = block.begin; cell < block.end; ++cell) {
      std::ranges::copy(center_of(*source.problem.mesh, cell), &center(cell - block.begin, 0));
    }
  });
  return ranks.color(centers, source.division.pieces, {.device = device});
}

}  // namespace

Method choose_method(const Arguments& arguments, const Ranks& ranks) {
  if (!arguments.method) {
    const bool by_graph = arguments.file && !arguments.colors && ranks.can_color_by_graph();
    return by_graph ? Method::graph : Method::blocks;
  }
  const Method method = *arguments.method;
  const bool uses_metis = method == Method::metis || (method == Method::graph && ranks.size() == 1);
  if (uses_metis && !can_color_by_graph()) {
    throw BadInput(
        "--method: this build has no METIS; install it (libmetis-dev) and build again, or pass the "
        "output of gpmetis as --colors");
  }
  if (method == Method::graph && !ranks.can_color_by_graph()) {
    throw BadInput(
        "--method graph: this build has no PT-Scotch; install it (libptscotch-dev) and build "
        "again, or use --method metis");
  }
  return method;
}

std::string name_of_method(const Arguments& arguments, Method method, const Source& source,
                           const Ranks& ranks) {
  if (arguments.colors) return "colors";
  if (!source.needs_colors()) return "blocks";
  if (method == Method::coordinates) return "coordinates";
  return method == Method::metis || ranks.size() == 1 ? "metis" : "ptscotch";
}

std::vector<std::int32_t> choose_colors(const Source& source, Method method, Device device,
                                        const Ranks& ranks) {
  const Array<int> colors = method == Method::coordinates
                                ? colors_by_coordinates(source, device, ranks)
                                : colors_by_graph(source, method, ranks);
  const auto listed = colors.host_read();
  return {listed.begin(), listed.end()};
}

}  // namespace runnel::command
