// Grids without their dimensions. One of fewer than four takes the last axes, as a Region does.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "runnel/detail/exchange_types.hpp"
#include "runnel/detail/raw_sets.hpp"
#include "runnel/options.hpp"

namespace runnel {
class GridArray;
class Queue;
}  // namespace runnel

namespace runnel::detail {

class HaloTransport;
struct GridState;

template <int N>
constexpr Point<N> all_axes(Index value) {
  if constexpr (N == 1) {
    return value;
  } else {
    Point<N> point{};
    for (Index& each : point.values) each = value;
    return point;
  }
}

/// It has no padding, since ranks compare its bytes.
struct GridShape {
  Index dimensions, corners;
  Region points;
  Index ghosts[max_axes] = {}, blocks[max_axes] = {1, 1, 1, 1}, periodic[max_axes] = {};
};

struct RawGrid {
  std::shared_ptr<GridState> state;
  Region owned, bounds, interior;
  std::vector<Region> rim;
};

struct GridOperand {
  RawRows elements;  ///< Each is a row.
  int dimensions;
  Region bounds;
};

template <class T, int M>
RUNNEL_LOCAL GridOperand grid_operand(const Array<T, M>& array) {
  return {rows_of(array, M), M, region_of(array.bounds())};
}

/// Makes one rank's block. `transport` may be null if there is no other rank.
RUNNEL_API RawGrid make_grid_block(const Queue& queue, const GridShape& shape, int rank, int ranks,
                                   std::shared_ptr<HaloTransport> transport, std::string_view name);

struct RUNNEL_API GridAccess {
  template <class Typed>
  static Typed wrap(const RawGrid& raw) {
    return Typed(raw);
  }
  static Event update(GridState& state, std::span<const GridArray> arrays,
                      const std::function<void()>& meanwhile, const LaunchOptions& options);
};

}  // namespace runnel::detail
