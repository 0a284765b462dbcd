#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plot/svg.hpp"

namespace runnel::command {

/// A coarse picture of a matrix whose rows and columns are in the order of their pieces.
class MatrixPicture {
 public:
  /// The colours are those of all rows, and must outlive this.
  MatrixPicture(std::span<const std::int32_t> colors, Index pieces);

  void add(Index row, Index column);
  /// The entries in each square, inside the pieces' blocks and then outside. Ranks add theirs up.
  [[nodiscard]] std::vector<double>& counts() { return counts_; }
  [[nodiscard]] Panel draw() const;

 private:
  std::span<const std::int32_t> colors_;
  Index side_;                        // In squares.
  std::vector<Index> first_rows_;     // Of each piece.
  std::vector<std::uint8_t> places_;  // The square of each row.
  std::vector<double> counts_;
};

}  // namespace runnel::command
