#pragma once

#include <cstdint>
#include <span>

#include "input/mesh.hpp"
#include "output/output_file.hpp"

namespace runnel::command {

/// One piece number a line, as gpmetis writes them.
void write_colors(const OutputFile& file, std::span<const std::int32_t> colors);

/// The mesh in VTK's legacy format, with the number of each cell's piece as the field `piece`.
void write_vtk(const OutputFile& file, const Mesh& mesh, std::span<const std::int32_t> colors);

}  // namespace runnel::command
