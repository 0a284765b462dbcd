#pragma once

#include <ostream>
#include <vector>

#include "problem.hpp"

namespace hydro {

/// Writes the mesh and the flow as a legacy VTK file of text, with every digit.
void write_vtk(std::ostream& file, const Problem& problem, const Flow& flow,
               const std::vector<int>& colors);

}  // namespace hydro
