// Atoms in a periodic cube with Lennard-Jones forces, in units of their mass, size and well depth.
#pragma once

#include <cmath>
#include <runnel/geometry.hpp>

namespace dynamics {

using runnel::Index;

struct Vector {
  RUNNEL_FN Vector operator+(const Vector& v) const { return {x + v.x, y + v.y, z + v.z}; }
  RUNNEL_FN Vector operator-(const Vector& v) const { return {x - v.x, y - v.y, z - v.z}; }
  RUNNEL_FN Vector operator*(double factor) const { return {x * factor, y * factor, z * factor}; }
  [[nodiscard]] RUNNEL_FN double square() const { return x * x + y * y + z * z; }

  double x, y, z;
};

constexpr double cutoff = 2.5;
/// The lists reach this much further, so they hold until some atom has moved half as far.
constexpr double skin = 0.3;
constexpr double reach = cutoff + skin;

struct Pair {
  double energy;
  double push;  ///< The force on an atom, over the vector to it from the other.
};

/// 4 (r^-12 - r^-6), from the square of the distance.
RUNNEL_FN inline Pair lennard_jones(double square) {
  const double sixth = 1 / (square * square * square);
  return {4 * sixth * (sixth - 1), 24 * sixth * (2 * sixth - 1) / square};
}

/// The same less a line in r^2, so that both the energy and the force vanish at the cutoff.
RUNNEL_FN inline Pair interact(double square) {
  if (square >= cutoff * cutoff) return {0, 0};
  const Pair here = lennard_jones(square), edge = lennard_jones(cutoff * cutoff);
  return {here.energy - edge.energy + edge.push * (square - cutoff * cutoff) / 2,
          here.push - edge.push};
}

/// The cube, cut into cells that are at least `reach` wide. Positions are never wrapped.
struct Cube {
  /// The vector to `a` from the nearest image of `b`.
  [[nodiscard]] RUNNEL_FN Vector between(const Vector& a, const Vector& b) const {
    const Vector d = a - b, sides = d * (1 / side);
    return d - Vector{std::rint(sides.x), std::rint(sides.y), std::rint(sides.z)} * side;
  }

  /// The cell that is so many steps from the one with this position, counting from `first_layer`.
  [[nodiscard]] RUNNEL_FN runnel::Point<3> cell(const Vector& at, int i, int j, int k) const {
    return {layer(at.x, i - first_layer), layer(at.y, j), layer(at.z, k)};
  }
  [[nodiscard]] RUNNEL_FN Index layer(double position, Index step) const {
    const auto unwrapped = static_cast<Index>(std::floor(position / side * cells)) + step;
    return (unwrapped % cells + cells) % cells;
  }

  double side;
  Index cells;  ///< Along each axis; at least three.
  /// This process has atoms in so many layers of cells along x, from that one on and around.
  Index layers = cells, first_layer = 0;
};

}  // namespace dynamics
