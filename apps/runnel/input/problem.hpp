#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "input/mesh.hpp"
#include "input/share.hpp"
#include "input/sparse_matrix.hpp"

namespace runnel::command {

/// A square matrix and what its source says about it.
struct Problem {
  enum class Kind {
    real,
    complex,  ///< Only the real parts are kept.
    graph,    ///< The values are the weights of edges.
  };

  std::string name;  ///< For messages.
  Kind kind = Kind::real;
  SparseMatrix matrix;           ///< It has every row, but only the entries that the Share keeps.
  bool known_symmetric = false;  ///< At least to rounding.
  Index weights_per_row = 0;
  std::vector<Index> row_weights;
  bool has_edge_weights = false;
  bool has_both_triangles = false;  ///< Under a banner that declares a symmetry.
  std::optional<Mesh> mesh;         ///< If the matrix is the graph of its cells.
};

/// How much of a file its reader will use. Numbers that are not needed may be infinite or NaN, and
/// are replaced by positive ones.
enum class Need {
  pattern,
  weights,  ///< Those of a graph, but not the values of a matrix.
  values,
};

/// Reads a Matrix Market file, a METIS graph or a Gmsh mesh, whichever the content is. Throws
/// BadInput.
Problem read_problem(const std::string& path, Need need = Need::values, const Share& share = {});

/// The whole matrix of a grid "NX[xNY[xNZ]]", on the host. Throws BadInput.
Problem poisson_problem(std::string_view text);

/// Throws BadInput if the system is not real and symmetric to rounding, or if its diagonal shows
/// that it is not positive definite.
void check_solvable(const Problem& problem);

/// Replaces a graph by the system that it stands for: its Laplacian plus the identity.
void convert_graph(Problem& problem);

}  // namespace runnel::command
