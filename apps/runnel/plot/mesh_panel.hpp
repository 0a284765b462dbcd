#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "input/mesh.hpp"
#include "plot/svg.hpp"

namespace runnel::command {

/// Each piece as one filled outline, so the size follows the cut and not the cells. There is none
/// unless the mesh is a surface across two of the axes.
std::optional<Panel> draw_mesh(const Mesh& mesh, std::span<const std::int32_t> colors);

}  // namespace runnel::command
