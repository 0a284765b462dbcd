#include "partition/model.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

namespace runnel::test {

bool Block::holds(const Spot& spot) const {
  for (int axis = 0; axis < 4; ++axis) {
    if (spot[axis] < begin[axis] || spot[axis] >= end[axis]) return false;
  }
  return true;
}

Model Block::spots() const {
  Model all;
  for (Index i = begin[0]; i < end[0]; ++i) {
    for (Index j = begin[1]; j < end[1]; ++j) {
      for (Index k = begin[2]; k < end[2]; ++k) {
        for (Index l = begin[3]; l < end[3]; ++l) all.push_back({i, j, k, l});
      }
    }
  }
  return all;
}

Model sorted(Model spots) {
  std::stable_sort(spots.begin(), spots.end());
  spots.erase(std::unique(spots.begin(), spots.end()), spots.end());
  return spots;
}

bool has(const Model& set, const Spot& spot) {
  return std::binary_search(set.begin(), set.end(), spot);
}

Model either(const Model& a, const Model& b) {
  Model result;
  std::set_union(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(result));
  return result;
}

Model both(const Model& a, const Model& b) {
  Model result;
  std::set_intersection(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(result));
  return result;
}

Model without(const Model& a, const Model& b) {
  Model result;
  std::set_difference(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(result));
  return result;
}

Model Sketch::model() const {
  Model all;
  for (const Block& block : blocks) {
    const Model spots = block.spots();
    all.insert(all.end(), spots.begin(), spots.end());
  }
  return sorted(std::move(all));
}

Models models_of(const std::vector<Sketch>& sketches) {
  Models models;
  for (const Sketch& sketch : sketches) models.push_back(sketch.model());
  return models;
}

Block Dice::world(int dimensions, Index points) {
  const auto side = static_cast<Index>(std::pow(static_cast<double>(points), 1.0 / dimensions));
  Block box;
  for (int axis = 0; axis < dimensions; ++axis) {
    const Index origins[] = {0, -side / 2, below(100'000), -(Index{1} << 62), Index{1} << 61};
    box.begin[axis] = origins[below(5)];
    box.end[axis] = box.begin[axis] + std::max<Index>(1, side - below(side / 8 + 1));
  }
  return box;
}

Spot Dice::spot(const Block& world) {
  Spot at{};
  for (int axis = 0; axis < 4; ++axis) {
    at[axis] = world.begin[axis] + below(world.end[axis] - world.begin[axis]);
  }
  return at;
}

Block Dice::block(const Block& world, Index points) {
  Block box = world;
  for (int axis = 3; axis >= 0; --axis) {
    const Index room = world.end[axis] - world.begin[axis];
    const Index size = room <= points && one_in(2) ? room : 1 + below(std::min(room, points));
    box.begin[axis] += below(room - size + 1);
    box.end[axis] = box.begin[axis] + size;
    points = std::max<Index>(1, points / size);
  }
  return box;
}

Sketch Dice::sketch(const Block& world, Index points) {
  Sketch drawn;
  const auto scatter = [&](const Block& area, Index count, Index size) {
    for (Index i = 0; i < count; ++i) drawn.blocks.push_back(block(area, size));
  };
  const Index kind = below(8);
  if (kind == 1 || kind >= 6) scatter(world, 1 + below(3), points);
  if (kind == 2 || kind == 6) scatter(world, below(points / 16 + 2), 1);
  if (kind == 3 || kind == 7) scatter(world, below(points / 32 + 2), 12);
  if (kind == 4) scatter(block(world, points), points / 4, 1);
  if (kind == 5) scatter(world, 65 + below(40), 2);
  return drawn;
}

std::vector<Sketch> Dice::sketches(const Block& world, Index pieces, Index points) {
  std::vector<Sketch> drawn;
  for (Index k = 0; k < pieces; ++k) drawn.push_back(sketch(world, points / pieces + 1));
  return drawn;
}

testing::AssertionResult same(const Models& found, const Models& expected) {
  if (found.size() != expected.size()) {
    return testing::AssertionFailure() << found.size() << " pieces, not " << expected.size();
  }
  for (std::size_t k = 0; k < found.size(); ++k) {
    if (found[k] == expected[k]) continue;
    const auto [got, wanted] =
        std::mismatch(found[k].begin(), found[k].end(), expected[k].begin(), expected[k].end());
    return testing::AssertionFailure()
           << "piece " << k << " has " << found[k].size() << " points and should have "
           << expected[k].size() << "; at rank " << got - found[k].begin() << " it has "
           << (got == found[k].end() ? "nothing" : testing::PrintToString(*got)) << ", not "
           << (wanted == expected[k].end() ? "nothing" : testing::PrintToString(*wanted));
  }
  return testing::AssertionSuccess();
}

}  // namespace runnel::test
