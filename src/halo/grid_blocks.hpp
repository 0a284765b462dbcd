// How a grid is cut into blocks, and which boxes of them fill each other's ghosts.
#pragma once

#include <array>
#include <vector>

#include "runnel/detail/raw_grid.hpp"

namespace runnel::detail {

class GridBlocks {
 public:
  /// A box of ghosts, and where its owner has those points.
  struct Patch {
    int rank;  ///< At the other end.
    Region ghosts, owned;
  };

  /// Throws `invalid_argument` if the shape makes no grid for so many ranks.
  GridBlocks(const GridShape& shape, int rank, int ranks);

  [[nodiscard]] Region owned() const;
  /// These are by rank, and for one rank in the same order at both ends.
  [[nodiscard]] std::vector<Patch> sent() const;
  [[nodiscard]] std::vector<Patch> received() const;

 private:
  /// Along one axis, a part of a block's bounds that one block owns.
  struct Span {
    Index receiver, owner;
    Index begin, owners_begin, length;
    bool is_owned;  ///< It is the receiver's block itself.
  };
  using Spans = std::array<std::vector<Span>, max_axes>;

  [[nodiscard]] Index extent(int axis) const {
    return shape_.points.end[axis] - shape_.points.begin[axis];
  }
  [[nodiscard]] Index start_of(int axis, Index block) const;
  [[nodiscard]] std::vector<Span> spans_of(int axis, Index block) const;
  [[nodiscard]] std::vector<Patch> patches(const Spans& spans, Index Span::*other_end) const;
  void choose_blocks(int ranks);

  GridShape shape_;
  std::array<Index, max_axes> own_{};  ///< This rank's block along each axis.
};

}  // namespace runnel::detail
