// What goes into a simulation and what comes out, as plain data on the host.
#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

#include "vec.hpp"

namespace hydro {

using runnel::Index;
using LocalIndex = std::int32_t;

constexpr double heat_ratio = 1.4;

struct Clock {
  double time, dt;
  Index steps;
  bool broken;  ///< Whether a zone has turned inside out, or a value has overflowed.
};

struct Flow {
  std::vector<Vec> position, velocity;  ///< Of each point.
  std::vector<double> energy;           ///< Of each zone, for a unit of mass.
};

/// A part of a mesh of quadrilaterals, connected in any way, and the gas on it. It has consecutive
/// zones and consecutive points of the whole mesh, and numbers both from 0.
struct Problem {
  Index first_zone, first_point, all_zones, all_points;
  /// So many of its first points belong to it. Any others belong to the next part.
  Index own_points;
  /// Zone z has the corners from 4 z up to 4 z + 4, anticlockwise.
  std::vector<Index> corner_point;
  std::vector<double> zone_mass, point_mass;
  /// Of each point along each axis: one over its mass, or zero where a wall holds it.
  std::vector<Vec> mobility;
  Flow start;
  double end_time;
};

/// The inverse of `corner_point`: point p has `corners[starts[p]]` up to `corners[starts[p + 1]]`.
struct CornersByPoint {
  CornersByPoint(const std::vector<LocalIndex>& corner_point, Index points)
      : starts(points + 1), corners(corner_point.size()) {
    for (const LocalIndex point : corner_point) ++starts[point];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (auto corner = static_cast<LocalIndex>(corners.size()); corner-- > 0;) {
      corners[--starts[corner_point[corner]]] = corner;
    }
  }

  std::vector<LocalIndex> starts, corners;
};

}  // namespace hydro
