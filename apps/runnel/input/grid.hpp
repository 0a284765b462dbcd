#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "runnel/config.hpp"
#include "runnel/min_max.hpp"

namespace runnel::command {

/// The matrix of Poisson's equation with zero boundary values, by central differences on a grid
/// along whose first axis the rows are consecutive. Any row can be made without the others.
class Stencil {
 public:
  static constexpr int most_axes = 3;

  /// The extents of missing axes are 1. There must be fewer than 2^31 points.
  Stencil(int axes, const Index (&extents)[most_axes]) : diagonal_(2 * axes) {
    for (int axis = 0; axis < most_axes; ++axis) {
      strides_[axis + 1] = strides_[axis] * static_cast<std::uint32_t>(extents[axis]);
    }
  }

  [[nodiscard]] Index rows() const { return strides_[most_axes]; }

  /// The number of entries in the rows before this one, which may be rows().
  [[nodiscard]] RUNNEL_FN Index entries_before(Index row) const {
    Index entries = row;
    for (int axis = 0; axis < most_axes; ++axis) {
      // In each period, the first `stride` rows lack the lower neighbour and the last the upper.
      const std::uint32_t period = strides_[axis + 1];
      const Index stride = strides_[axis], with_neighbor = period - stride;
      const Index periods = static_cast<std::uint32_t>(row) / period, rest = row - periods * period;
      entries += 2 * periods * with_neighbor + runnel::max(rest - stride, Index{0}) +
                 runnel::min(rest, with_neighbor);
    }
    return entries;
  }

  /// Calls put(column, value) for each entry of a row, by ascending column.
  template <class Put>
  RUNNEL_FN void for_each_entry(Index row, const Put& put) const {
    const auto point = static_cast<std::uint32_t>(row);
    for (int axis = most_axes - 1; axis >= 0; --axis) {
      if (point % strides_[axis + 1] >= strides_[axis]) put(point - strides_[axis], -1);
    }
    put(point, diagonal_);
    for (int axis = 0; axis < most_axes; ++axis) {
      if (point % strides_[axis + 1] + strides_[axis] < strides_[axis + 1])
        put(point + strides_[axis], -1);
    }
  }

 private:
  std::uint32_t strides_[most_axes + 1] = {1};  // The last is the number of rows.
  double diagonal_;
};

/// What --grid asks for.
struct Grid {
  /// Throws BadInput if so many of its rows cannot fit in memory.
  void check_room_for(Index rows) const;

  std::string name;  ///< For messages.
  int axes;
  Stencil stencil;
};

/// Takes "NX[xNY[xNZ]]". Throws BadInput.
Grid parse_grid(std::string_view text);

}  // namespace runnel::command
