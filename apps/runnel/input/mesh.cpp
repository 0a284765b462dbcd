#include "input/mesh.hpp"

#include <algorithm>
#include <numeric>

#include "bad_input.hpp"
#include "input/limits.hpp"

namespace runnel::command {
namespace {

struct Face {
  std::array<std::int32_t, 4> nodes;  ///< Descending, and then -1.
  std::int32_t cell;
};

template <class Take>
void for_each_face(const Mesh& mesh, const Take& take) {
  for (std::int32_t cell = 0; cell < mesh.cells(); ++cell) {
    const auto corners = mesh.corners_of(cell);
    for (const std::string& digits : facts_of(mesh.shapes[cell]).faces) {
      Face face{{-1, -1, -1, -1}, cell};
      std::ranges::transform(digits, face.nodes.begin(),
                             [&](char digit) { return corners[digit - '0']; });
      std::ranges::sort(face.nodes, std::greater{});
      // A cell may be collapsed into a simpler shape by repeating a node.
      const auto distinct = std::unique(face.nodes.begin(), face.nodes.end());
      std::fill(distinct, face.nodes.end(), -1);
      if (face.nodes[mesh.dimensions - 1] >= 0) take(face);
    }
  }
}

/// Equal faces come together. Grouping by the first node leaves only short runs to sort.
std::vector<Face> sorted_faces(const Mesh& mesh) {
  std::vector<Index> cursors(mesh.nodes.size() + 2);
  for_each_face(mesh, [&](const Face& face) { ++cursors[Index{face.nodes[0]} + 2]; });
  std::partial_sum(cursors.begin(), cursors.end(), cursors.begin());
  std::vector<Face> faces(cursors.back());
  for_each_face(mesh, [&](const Face& face) { faces[cursors[Index{face.nodes[0]} + 1]++] = face; });
  for (std::size_t node = 0; node < mesh.nodes.size(); ++node) {
    std::sort(faces.begin() + cursors[node], faces.begin() + cursors[node + 1],
              [](const Face& a, const Face& b) { return a.nodes < b.nodes; });
  }
  return faces;
}

}  // namespace

const ShapeFacts& facts_of(Shape shape) {
  static const ShapeFacts facts[] = {{0, 1, 1, {}},
                                     {1, 2, 3, {"0", "1"}},
                                     {2, 3, 5, {"01", "12", "20"}},
                                     {2, 4, 9, {"01", "12", "23", "30"}},
                                     {3, 4, 10, {"012", "013", "023", "123"}},
                                     {3, 8, 12, {"0123", "4567", "0154", "1265", "2376", "3047"}},
                                     {3, 6, 13, {"012", "345", "0143", "1254", "2035"}},
                                     {3, 5, 14, {"0123", "014", "124", "234", "304"}}};
  return facts[static_cast<int>(shape)];
}

SparseMatrix cell_graph(const Mesh& mesh, const EntryFilter& filter, const std::string& path) {
  std::vector<Entry> edges;
  {
    const std::vector<Face> faces = sorted_faces(mesh);
    for (Index first = 0, next = 0; next < std::ssize(faces); ++next) {
      if (faces[next].nodes != faces[first].nodes) first = next;
      const std::int32_t cell = faces[next].cell;
      if (next - first == max_cells_on_a_face) {
        throw BadInput("{}: a face of cell {} is shared by more cells than the limit of {}", path,
                       cell + 1, max_cells_on_a_face);
      }
      for (Index other = first; other < next; ++other) {
        if (faces[other].cell == cell || !filter.keeps(cell, faces[other].cell)) continue;
        edges.push_back({cell, faces[other].cell, 1});
      }
    }
  }
  SparseMatrix graph = assemble(mesh.cells(), edges, Mirror::equal);
  std::ranges::fill(graph.values, 1);
  return graph;
}

std::array<double, 3> center_of(const Mesh& mesh, Index cell) {
  const auto corners = mesh.corners_of(cell);
  std::array<double, 3> center = {};
  for (const std::int32_t node : corners) {
    for (int axis = 0; axis < 3; ++axis) center[axis] += mesh.nodes[node][axis];
  }
  for (double& sum : center) sum /= static_cast<double>(corners.size());
  return center;
}

}  // namespace runnel::command
