#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "input/share.hpp"
#include "input/sparse_matrix.hpp"

namespace runnel::command {

enum class Shape : std::uint8_t {
  point,
  line,
  triangle,
  quadrangle,
  tetrahedron,
  hexahedron,
  prism,
  pyramid
};

struct ShapeFacts {
  int dimensions, corners, vtk_type;
  /// Each face's corners, as digits. Corners have the order in which Gmsh lists them.
  std::vector<std::string> faces;
};

const ShapeFacts& facts_of(Shape shape);

/// The cells of a mesh's highest dimension. Only their corners count, so a curved one is straight.
struct Mesh {
  [[nodiscard]] Index cells() const { return std::ssize(shapes); }
  [[nodiscard]] std::span<const std::int32_t> corners_of(Index cell) const {
    return {corners.data() + offsets[cell], corners.data() + offsets[cell + 1]};
  }

  int dimensions = 0;
  std::vector<std::array<double, 3>> nodes;
  std::vector<Shape> shapes;
  std::vector<Index> offsets = {0};
  std::vector<std::int32_t> corners;
};

/// Joins the cells that share a face. Throws BadInput, which names `path`, if too many share one.
SparseMatrix cell_graph(const Mesh& mesh, const EntryFilter& filter, const std::string& path);

/// The mean of the cell's corners.
std::array<double, 3> center_of(const Mesh& mesh, Index cell);

}  // namespace runnel::command
