#include "output/colors_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace runnel::command {
namespace {

void print_colors(std::FILE* out, std::span<const std::int32_t> colors) {
  for (const std::int32_t color : colors) fmt::print(out, "{}\n", color);
}

}  // namespace

void write_colors(const OutputFile& file, std::span<const std::int32_t> colors) {
  file.write([&](std::FILE* out) { print_colors(out, colors); });
}

void write_vtk(const OutputFile& file, const Mesh& mesh, std::span<const std::int32_t> colors) {
  file.write([&](std::FILE* out) {
    const Index cells = mesh.cells();
    fmt::print(out, "# vtk DataFile Version 3.0\nPieces\nASCII\nDATASET UNSTRUCTURED_GRID\n");
    fmt::print(out, "POINTS {} double\n", mesh.nodes.size());
    for (const auto& node : mesh.nodes) fmt::print(out, "{}\n", fmt::join(node, " "));
    fmt::print(out, "CELLS {} {}\n", cells, cells + mesh.offsets.back());
    for (Index cell = 0; cell < cells; ++cell) {
      const auto corners = mesh.corners_of(cell);
      fmt::print(out, "{} {}\n", corners.size(), fmt::join(corners, " "));
    }
    fmt::print(out, "CELL_TYPES {}\n", cells);
    for (const Shape shape : mesh.shapes) fmt::print(out, "{}\n", facts_of(shape).vtk_type);
    fmt::print(out, "CELL_DATA {}\nSCALARS piece int 1\nLOOKUP_TABLE default\n", cells);
    print_colors(out, colors);
  });
}

}  // namespace runnel::command
