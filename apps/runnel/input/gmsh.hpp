// Reads Gmsh's MSH format, versions 2.2 and 4.1, as text or binary. Gmsh's own library is not used:
// it needs OpenCASCADE and a window system, and it runs as a script what it cannot read as a mesh.
#pragma once

#include "input/mesh.hpp"
#include "input/text_file.hpp"

namespace runnel::command {

/// Whether the current line opens a section.
bool starts_gmsh(const TextFile& file);

/// Starts at the current line. Throws BadInput.
Mesh read_gmsh(TextFile& file);

}  // namespace runnel::command
