#include "plot/mesh_panel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

namespace runnel::command {
namespace {

/// Each edge is there in both directions.
using Outline = std::set<std::pair<std::int32_t, std::int32_t>>;

/// Flips each edge of each cell, so that those inside a piece cancel.
std::map<std::int32_t, Outline> outlines_of(const Mesh& mesh,
                                            std::span<const std::int32_t> colors) {
  std::vector<std::array<std::int32_t, 3>> edges;
  for (Index cell = 0; cell < mesh.cells(); ++cell) {
    const auto corners = mesh.corners_of(cell);
    for (std::size_t k = 0; k < corners.size(); ++k) {
      const auto [low, high] = std::minmax(corners[k], corners[(k + 1) % corners.size()]);
      if (low != high) edges.push_back({colors[cell], low, high});
    }
  }
  std::ranges::sort(edges);
  std::map<std::int32_t, Outline> outlines;
  for (std::size_t at = 0; at < edges.size(); ++at) {
    if (at + 1 < edges.size() && edges[at] == edges[at + 1]) {
      ++at;
    } else {
      outlines[edges[at][0]].insert({{edges[at][1], edges[at][2]}, {edges[at][2], edges[at][1]}});
    }
  }
  return outlines;
}

/// An even number of edges meet at each node, so a walk can end only where it began.
template <class Place>
std::string path_around(Outline outline, const Place& place) {
  std::string path;
  while (!outline.empty()) {
    const std::int32_t start = outline.begin()->first;
    path += 'M';
    std::int32_t node = start;
    do {
      path += place(node);
      const auto [from, to] = *outline.lower_bound({node, -1});
      outline.erase({from, to});
      outline.erase({to, from});
      node = to;
    } while (node != start);
    path.back() = 'Z';
  }
  return path;
}

}  // namespace

std::optional<Panel> draw_mesh(const Mesh& mesh, std::span<const std::int32_t> colors) {
  if (mesh.dimensions != 2) return std::nullopt;
  std::array<double, 3> lowest = {HUGE_VAL, HUGE_VAL, HUGE_VAL}, extents = {};
  for (int axis = 0; axis < 3; ++axis) {
    double highest = -HUGE_VAL;
    for (const std::int32_t node : mesh.corners) {
      lowest[axis] = std::min(lowest[axis], mesh.nodes[node][axis]);
      highest = std::max(highest, mesh.nodes[node][axis]);
    }
    extents[axis] = highest - lowest[axis];
  }
  const auto flat = std::ranges::min_element(extents) - extents.begin();
  const double longest = std::ranges::max(extents);
  if (extents[flat] >= 1e-6 * longest) return std::nullopt;
  const int across = flat == 0 ? 1 : 0, up = flat == 2 ? 1 : 2;

  Panel panel{.height = extents[up] / longest * panel_side};
  const auto place = [&](std::int32_t node) {
    const auto along = [&](int axis) {
      return (mesh.nodes[node][axis] - lowest[axis]) / longest * panel_side;
    };
    return fmt::format("{:.2f},{:.2f} ", along(across), panel.height - along(up));
  };
  panel.shapes =
      "<g fill-rule='evenodd' stroke='#222' stroke-width='0.7' stroke-linejoin='round'>\n";
  for (auto& [piece, outline] : outlines_of(mesh, colors)) {
    panel.shapes +=
        fmt::format("<path fill='{}' d='{}'><title>piece {}</title></path>\n", fill_of_piece(piece),
                    path_around(std::move(outline), place), piece);
  }
  panel.shapes += "</g>\n";
  return panel;
}

}  // namespace runnel::command
