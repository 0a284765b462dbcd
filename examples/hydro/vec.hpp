#pragma once

#include <runnel/config.hpp>

namespace hydro {

/// A vector in the plane, aligned so that a GPU loads it at once.
struct alignas(16) Vec {
  using Component = double;  ///< Lets HaloPlan::accumulate add it.

  double x, y;
};

RUNNEL_FN inline Vec operator+(Vec a, Vec b) { return {a.x + b.x, a.y + b.y}; }
RUNNEL_FN inline Vec operator-(Vec a, Vec b) { return {a.x - b.x, a.y - b.y}; }
RUNNEL_FN inline Vec operator*(double s, Vec a) { return {s * a.x, s * a.y}; }
RUNNEL_FN inline double dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y; }
RUNNEL_FN inline double cross(Vec a, Vec b) { return a.x * b.y - a.y * b.x; }
RUNNEL_FN inline Vec turn_right(Vec a) { return {a.y, -a.x}; }

}  // namespace hydro
