// A structured grid, cut into a block for each rank, with ghosts around each block.
#pragma once

#include <array>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "runnel/detail/raw_grid.hpp"
#include "runnel/queue.hpp"

namespace runnel {

template <int N>
struct GridOptions {
  /// On each side of each axis, from 0 to 1,024. They may be wider than a block.
  Point<N> ghosts = detail::all_axes<N>(1);
  std::array<bool, N> periodic = {};
  /// Without this, only ghosts that lie beyond one face are updated.
  bool corners = true;
  /// The number of blocks along each axis, or 0 to let Runnel choose.
  Point<N> blocks = detail::all_axes<N>(0);
  std::string_view name = {};  ///< Need not outlive the call.
};

/// One array to update, with the grid's bounds on its first axes. Any more axes are components.
class GridArray {
 public:
  template <class T, int M>
  RUNNEL_LOCAL GridArray(const Array<T, M>& array) : raw_(detail::grid_operand(array)) {}

 private:
  friend struct detail::GridAccess;

  detail::GridOperand raw_;
};

/// Copies are the same grid, and dropping it is safe while its updates are pending.
template <int N>
class Grid {
 public:
  /// This rank's block, which is empty if there are more blocks than points along some axis.
  [[nodiscard]] Box<N> owned() const { return owned_; }
  /// The block and its ghosts. Those beyond an end that is not periodic are the caller's to set.
  [[nodiscard]] Box<N> bounds() const { return bounds_; }
  /// The owned points that are at least the ghosts' width from the block's faces.
  [[nodiscard]] Box<N> interior() const { return interior_; }
  /// The other owned points, as up to 2 N disjoint boxes.
  [[nodiscard]] std::span<const Box<N>> rim() const { return rim_; }

  /// Zeros, indexed by the grid's own coordinates.
  template <class T>
  [[nodiscard]] Array<T, N> make_array(std::string_view name = {}) const {
    return Array<T, N>(bounds_, name);
  }
  /// The same with a last axis of components.
  template <class T>
  [[nodiscard]] auto make_array(Index components, std::string_view name = {}) const
      requires(N < 4) {
    Box<N + 1> box{detail::all_axes<N + 1>(0), detail::all_axes<N + 1>(components)};
    for (int axis = 0; axis < N; ++axis) {
      box.begin[axis] = detail::coordinate(bounds_.begin, axis);
      box.end[axis] = detail::coordinate(bounds_.end, axis);
    }
    return Array<T, N + 1>(box, name);
  }

  /// Copies each owner's values to their ghosts. It is ordered as a loop on the grid's queue that
  /// writes the arrays, and across ranks it is an exchange, as HaloPlan::update() is. Throws
  /// `invalid_argument` if an array has other bounds.
  Event update(std::span<const GridArray> arrays, const LaunchOptions& options = {}) const {
    return detail::GridAccess::update(*state_, arrays, nullptr, options);
  }
  Event update(std::initializer_list<GridArray> arrays, const LaunchOptions& options = {}) const {
    return update(std::span(arrays), options);
  }
  Event update(const GridArray& array, const LaunchOptions& options = {}) const {
    return update(std::span(&array, 1), options);
  }

  /// The same, but calls `meanwhile` after the values are packed and before the ghosts are written.
  /// What that submits overlaps the messages. It may read the arrays, and write their interior.
  Event update_while(std::initializer_list<GridArray> arrays,
                     const std::function<void()>& meanwhile,
                     const LaunchOptions& options = {}) const {
    return detail::GridAccess::update(*state_, std::span(arrays), meanwhile, options);
  }
  Event update_while(const GridArray& array, const std::function<void()>& meanwhile,
                     const LaunchOptions& options = {}) const {
    return detail::GridAccess::update(*state_, {&array, 1}, meanwhile, options);
  }

 private:
  friend struct detail::GridAccess;

  explicit Grid(const detail::RawGrid& raw)
      : state_(raw.state),
        owned_(detail::box_of<N>(raw.owned)),
        bounds_(detail::box_of<N>(raw.bounds)),
        interior_(detail::box_of<N>(raw.interior)) {
    for (const detail::Region& each : raw.rim) rim_.push_back(detail::box_of<N>(each));
  }

  std::shared_ptr<detail::GridState> state_;
  Box<N> owned_, bounds_, interior_;
  std::vector<Box<N>> rim_;
};

namespace detail {
template <int N>
GridShape shape_of(const Box<N>& points, const GridOptions<N>& options) {
  GridShape shape{.dimensions = N, .corners = options.corners ? 1 : 0, .points = region_of(points)};
  for (int axis = 0; axis < N; ++axis) {
    shape.ghosts[max_axes - N + axis] = coordinate(options.ghosts, axis);
    shape.blocks[max_axes - N + axis] = coordinate(options.blocks, axis);
    shape.periodic[max_axes - N + axis] = options.periodic[axis] ? 1 : 0;
  }
  return shape;
}
}  // namespace detail

/// A grid of one block, whose periodic axes wrap onto itself. For several ranks, see
/// mpi::make_grid(). Throws `invalid_argument` if the box is empty, or an option is out of range.
template <int N>
Grid<N> make_grid(const Queue& queue, const Box<N>& points, const GridOptions<N>& options = {}) {
  return detail::GridAccess::wrap<Grid<N>>(detail::make_grid_block(
      queue, detail::shape_of(points, options), 0, 1, nullptr, options.name));
}

}  // namespace runnel
