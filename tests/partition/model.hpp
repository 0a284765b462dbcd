// Sets as plain sorted lists of points: the brute force that the library is compared with.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <random>
#include <vector>

#include "runnel/partitioning.hpp"
#include "runnel/set_operations.hpp"

namespace runnel::test {

/// A point of N dimensions takes the first N coordinates; the others are 0.
using Spot = std::array<Index, 4>;
/// Ascending, without repeats.
using Model = std::vector<Spot>;
using Models = std::vector<Model>;

/// A box of N dimensions is [0, 1) on the other axes.
struct Block {
  Spot begin = {}, end = {1, 1, 1, 1};

  [[nodiscard]] bool holds(const Spot& spot) const;
  [[nodiscard]] Model spots() const;
};

Model sorted(Model spots);
bool has(const Model& set, const Spot& spot);
Model either(const Model& a, const Model& b);
Model both(const Model& a, const Model& b);
Model without(const Model& a, const Model& b);

/// A set as the blocks that it was drawn from, which may overlap.
struct Sketch {
  std::vector<Block> blocks;

  [[nodiscard]] Model model() const;
};

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  Index below(Index bound) { return static_cast<Index>(engine_() % bound); }
  bool one_in(Index odds) { return below(odds) == 0; }

  /// A box of about so many points, at an origin that may be negative or huge.
  Block world(int dimensions, Index points);
  Spot spot(const Block& world);
  /// At most about `points` points of the world.
  Block block(const Block& world, Index points);
  /// Empty, a few boxes, scattered points, short runs, a dense cloud, or a mixture.
  Sketch sketch(const Block& world, Index points);
  std::vector<Sketch> sketches(const Block& world, Index pieces, Index points);

 private:
  std::mt19937_64 engine_;
};

template <int N>
Point<N> point_of(const Spot& spot) {
  if constexpr (N == 1) {
    return spot[0];
  } else {
    Point<N> point{};
    for (int axis = 0; axis < N; ++axis) point[axis] = spot[axis];
    return point;
  }
}

template <int N>
Spot spot_of(const Point<N>& point) {
  Spot spot{};
  for (int axis = 0; axis < N; ++axis) spot[axis] = detail::coordinate(point, axis);
  return spot;
}

template <int N>
Box<N> box_of(const Block& block) {
  return {point_of<N>(block.begin), point_of<N>(block.end)};
}

template <int N>
IndexSpace<N> space_of(const Sketch& sketch) {
  std::vector<Box<N>> boxes;
  for (const Block& block : sketch.blocks) boxes.push_back(box_of<N>(block));
  return IndexSpace<N>::from_boxes(boxes);
}

template <int N>
Partition<N> partition_of(const std::vector<Sketch>& sketches) {
  std::vector<IndexSpace<N>> pieces;
  for (const Sketch& sketch : sketches) pieces.push_back(space_of<N>(sketch));
  return Partition<N>(pieces);
}

Models models_of(const std::vector<Sketch>& sketches);

/// In the order in which the library lists them.
template <int N>
Models models_of(const Partition<N>& partition) {
  const std::vector<Index> offsets = partition.offsets();
  const Array<Point<N>> points = partition.points();
  const auto values = points.host_read();
  Models models(partition.size());
  for (Index k = 0; k < partition.size(); ++k) {
    for (Index i = offsets[k]; i < offsets[k + 1]; ++i) models[k].push_back(spot_of<N>(values[i]));
  }
  return models;
}

/// Names the first difference.
testing::AssertionResult same(const Models& found, const Models& expected);

template <int N>
testing::AssertionResult same(const Partition<N>& found, const Models& expected) {
  return same(models_of(found), expected);
}
template <int N>
testing::AssertionResult same(const IndexSpace<N>& found, const Model& expected) {
  return same(models_of(Partition<N>({found})), {expected});
}

}  // namespace runnel::test
