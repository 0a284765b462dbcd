// Lets a rank read a file without holding all of its matrix.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "input/row_set.hpp"

namespace runnel::command {

struct Share {
  /// Gives the wanted rows, of so many. By default all are wanted.
  std::function<RowSet(Index rows)> choose = {};
  int readers = 1;  ///< Of whom each must have room for its part.
  /// Another reader has found that the file stores both triangles, despite its banner.
  bool has_both_triangles = false;
};

/// Keeps the wanted rows, their mirror images and the diagonal, which is all that a check of those
/// rows needs.
class EntryFilter {
 public:
  EntryFilter() = default;
  EntryFilter(const Share& share, Index rows) : readers_(share.readers) {
    if (!share.choose) return;
    const RowSet chosen = share.choose(rows);
    is_wanted_.resize(rows);
    for (const RowSet::Run& run : chosen.runs()) {
      std::fill(is_wanted_.begin() + run.begin, is_wanted_.begin() + run.end, true);
    }
  }

  [[nodiscard]] bool keeps(Index row, Index column) const {
    return is_wanted_.empty() || row == column || is_wanted_[row] || is_wanted_[column];
  }
  /// How many of a file's entries to reserve room for.
  [[nodiscard]] Index part_of(Index entries) const { return entries / readers_; }

 private:
  std::vector<bool> is_wanted_;
  int readers_ = 1;
};

}  // namespace runnel::command
