#pragma once

#include <vector>

#include "runnel/config.hpp"

namespace runnel::command {

/// Some rows of a matrix, as ascending runs. A row's place is the number of those before it.
class RowSet {
 public:
  struct Run {
    Index begin, end, first_place;
  };

  RowSet() = default;
  RowSet(Index begin, Index end) { add(begin, end); }

  /// They must follow all the rows so far.
  void add(Index begin, Index end) {
    if (begin == end) return;
    if (runs_.empty() || runs_.back().end != begin) runs_.push_back({begin, begin, size()});
    runs_.back().end = end;
  }

  [[nodiscard]] const std::vector<Run>& runs() const { return runs_; }
  [[nodiscard]] Index size() const {
    return runs_.empty() ? 0 : runs_.back().first_place + runs_.back().end - runs_.back().begin;
  }

  /// The values of these rows, from those of all rows.
  template <class T>
  [[nodiscard]] std::vector<T> pick(const T* values) const {
    std::vector<T> picked;
    picked.reserve(size());
    for (const Run& run : runs_) picked.insert(picked.end(), values + run.begin, values + run.end);
    return picked;
  }

 private:
  std::vector<Run> runs_;
};

}  // namespace runnel::command
