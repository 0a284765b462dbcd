#include "input/metis_graph.hpp"

#include <algorithm>
#include <limits>

#include "input/large_vector.hpp"
#include "input/limits.hpp"
#include "input/symmetry.hpp"
#include "input/words.hpp"

namespace runnel::command {
namespace {

constexpr Index any_size = std::numeric_limits<Index>::max();

struct GraphHeader {
  Index vertices = 0, edges = 0;
  bool has_sizes = false, has_edge_weights = false;
  Index vertex_weights = 0;
};

GraphHeader parse_header(const TextFile& file, int readers) {
  constexpr const char* neither =
      "expected a %%MatrixMarket banner, a Gmsh $MeshFormat or a METIS header";
  if (file.line().starts_with("\x1B[")) {
    file.refuse("{}, but the line starts with a terminal's colour code; save it as plain text",
                neither);
  }
  if (const char first = Words(file).lower_case_word().front();
      first != '+' && first != '-' && (first < '0' || first > '9')) {
    file.refuse("{}, which gives the numbers of vertices and edges", neither);
  }
  Words words(file);
  GraphHeader header;
  header.vertices = words.integer("METIS header's number of vertices", 0, max_rows);
  header.edges = words.integer("METIS header's number of edges", 0, any_size);
  const Index code = words.at_end() ? 0 : words.integer("format code");
  if (code < 0 || code > 111 || code % 10 > 1 || code / 10 % 10 > 1) {
    file.refuse("{}, but {} is not a format code: those have up to three digits, each 0 or 1",
                neither, code);
  }
  header.has_sizes = code >= 100;
  header.has_edge_weights = code % 10 == 1;
  const bool weighted = code / 10 % 10 == 1;
  const Index weights = words.at_end() ? 0 : words.integer("number of vertex weights", 0, max_rows);
  if (weights > 0 && !weighted) {
    file.refuse("there are {} weights for each vertex, but the format code gives none", weights);
  }
  header.vertex_weights = weighted && weights == 0 ? 1 : weights;
  words.finish("number of vertex weights");

  const auto vertices = static_cast<double>(header.vertices);
  const double numbers =
      2 * static_cast<double>(header.edges) + vertices * static_cast<double>(header.vertex_weights);
  if (vertices > file.most_bytes() || 2 * numbers > file.most_bytes()) {
    file.refuse("the header promises {} vertices and {} edges, more than the file can hold",
                header.vertices, header.edges);
  }
  if (const auto why = why_too_large(vertices, numbers / readers,
                                     2 * static_cast<double>(header.edges) / readers))
    file.refuse("{}", *why);
  return header;
}

/// A blank line is a vertex without neighbours, so only comments are passed over.
bool next_vertex(TextFile& file) {
  while (file.next_line()) {
    if (!Words(file).at_comment()) return true;
  }
  return false;
}

/// `lines` holds the line number of each vertex that has a neighbour.
void check_both_ends(const TextFile& file, const SparseMatrix& graph,
                     const std::vector<Index>& lines) {
  const auto edge = find_asymmetry(graph);
  if (!edge) return;
  const Index vertex = edge->row + 1;
  const Index neighbour = edge->column + 1;
  const double back = graph.at(edge->column, edge->row);
  file.refuse_line(
      lines[edge->row],
      back == 0 ? fmt::format("vertex {0} lists {1}, but vertex {1} does not list {0}; an edge "
                              "belongs at both its ends",
                              vertex, neighbour)
                : fmt::format("the edge between {} and {} weighs {} here, but {} at its other end",
                              vertex, neighbour, edge->value, back));
}

}  // namespace

Problem read_metis_graph(TextFile& file, bool weights_needed, const Share& share) {
  const GraphHeader header = parse_header(file, share.readers);
  const EntryFilter filter(share, header.vertices);
  const Index promised = 2 * header.edges;
  Index ends = 0;
  Problem problem{.kind = Problem::Kind::graph, .weights_per_row = header.vertex_weights};
  std::vector<Entry> entries;
  reserve_large(entries, filter.part_of(promised));
  std::vector<Index> lines;

  for (std::int32_t vertex = 0; vertex < header.vertices; ++vertex) {
    if (!next_vertex(file)) {
      // A blank last line that lacks its newline leaves no trace.
      const bool could_be_blank = !header.has_sizes && header.vertex_weights == 0;
      if (vertex + 1 == header.vertices && file.ends_in_newline() && could_be_blank &&
          ends == promised) {
        break;
      }
      file.refuse("the file ends after {} of the {} vertices that the header promises", vertex,
                  header.vertices);
    }
    lines.push_back(file.line_number());
    Words words(file);
    if (header.has_sizes) words.integer("vertex size", 0, any_size);
    for (Index k = 0; k < header.vertex_weights; ++k) {
      problem.row_weights.push_back(words.integer("vertex weight", 0, any_size));
    }
    while (!words.at_end()) {
      const Index neighbour = words.integer("neighbour", 1, header.vertices) - 1;
      double weight = 1;
      if (header.has_edge_weights) {
        weight = weights_needed ? words.real("edge weight") : words.any_real("edge weight");
      }
      if (ends++ == promised) {
        file.refuse("there are more edges than the {} that the header promises", header.edges);
      }
      if (filter.keeps(vertex, neighbour)) {
        entries.push_back({vertex, static_cast<std::int32_t>(neighbour), weight});
      }
    }
  }
  if (file.next_data_line()) {
    file.refuse(
        "there are more vertices than the {} that the header promises (a blank line counts as one)",
        header.vertices);
  }
  if (ends < promised) {
    file.refuse("the header promises {} edges, each listed at both ends, but there are {} ends",
                header.edges, ends);
  }
  problem.matrix = assemble(header.vertices, entries, Mirror::none);
  if (!weights_needed) std::ranges::fill(problem.matrix.values, 1);
  check_both_ends(file, problem.matrix, lines);
  problem.known_symmetric = true;
  problem.has_edge_weights = header.has_edge_weights;
  return problem;
}

}  // namespace runnel::command
