#pragma once

#include <optional>
#include <string>

#include "arguments.hpp"
#include "device_matrix.hpp"
#include "division.hpp"
#include "input/problem.hpp"
#include "ranks.hpp"

namespace runnel::command {

/// What a rank holds of the input. It has the rows that it is to colour, or else those of its own
/// pieces. The constructor and divide() are collective, and throw BadInput.
class Source {
 public:
  Source(const Arguments& arguments, Method method, const Ranks& ranks);

  /// With one piece, or a piece for each row, there is nothing to choose.
  [[nodiscard]] bool needs_colors() const {
    return method_ != Method::blocks && 1 < division.pieces && division.pieces < rows;
  }
  /// A block for each rank, or all of them for METIS.
  [[nodiscard]] RowSet rows_to_color() const;
  /// The entries of those. There are values only if the edges have weights.
  [[nodiscard]] DeviceMatrix graph_to_color() const;
  /// Takes the colours, and reads this rank's new rows.
  void divide(std::vector<std::int32_t> colors);

  /// This rank's rows of the system that is to be solved, or else of the pattern. The problem loses
  /// its matrix.
  DeviceMatrix take_matrix(const Queue& queue);

  std::string name;
  Index rows = 0, entries = 0;
  Problem problem;  ///< Empty for a grid.
  Division division;

 private:
  void learn_rows(Index count);
  [[nodiscard]] RowSet own_rows() const;
  [[nodiscard]] RowSet rows_wanted() const;
  /// Whether this rank keeps only a part of a file's matrix.
  [[nodiscard]] bool reads_share() const { return ranks_.size() > 1 && method_ != Method::metis; }
  void read_file();

  const Arguments& arguments_;
  const Method method_;
  const Ranks& ranks_;
  std::optional<Stencil> stencil_;
  bool knows_rows_ = false;
};

}  // namespace runnel::command
