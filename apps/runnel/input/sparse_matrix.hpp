#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "input/row_set.hpp"
#include "runnel/config.hpp"

namespace runnel::command {

struct Entry {
  std::int32_t row, column;
  double value;
};

/// Which rows of a whole matrix are there, and its size.
struct Excerpt {
  RowSet rows;
  Index all_rows;
};

/// Compressed rows. In each, the columns ascend and do not repeat.
struct SparseMatrix {
  std::vector<Index> offsets = {0};
  std::vector<std::int32_t> columns;
  std::vector<double> values;
  /// Its rows still count from 0, and its columns are the whole's.
  std::optional<Excerpt> excerpt;

  [[nodiscard]] Index all_rows() const { return excerpt ? excerpt->all_rows : rows(); }
  /// Only for a whole matrix.
  [[nodiscard]] double diagonal(Index row) const { return at(row, row); }
  [[nodiscard]] Index rows() const { return static_cast<Index>(offsets.size()) - 1; }
  [[nodiscard]] Index entries() const { return offsets.back(); }
  /// Zero where there is no entry.
  [[nodiscard]] double at(Index row, Index column) const;

  /// Adds an entry to the row that the next end_row() completes.
  void append(Index column, double value) {
    columns.push_back(static_cast<std::int32_t>(column));
    values.push_back(value);
  }
  void end_row() { offsets.push_back(static_cast<Index>(columns.size())); }
};

/// What a stored entry off the diagonal says about its mirror image.
enum class Mirror { none, equal, negated };

/// Sums repeated entries, in the order given.
SparseMatrix assemble(Index rows, const std::vector<Entry>& entries, Mirror mirror);

/// Some of the rows of a whole matrix.
SparseMatrix excerpt_of(const SparseMatrix& whole, const RowSet& rows);

/// The first entry, in row order, that matches.
template <class Predicate>
std::optional<Entry> find_entry(const SparseMatrix& matrix, const Predicate& matches) {
  for (Index row = 0; row < matrix.rows(); ++row) {
    for (Index e = matrix.offsets[row]; e < matrix.offsets[row + 1]; ++e) {
      const Entry entry{static_cast<std::int32_t>(row), matrix.columns[e], matrix.values[e]};
      if (matches(entry)) return entry;
    }
  }
  return std::nullopt;
}

/// The first entry that is infinite or not a number.
std::optional<Entry> find_overflow(const SparseMatrix& matrix);

/// The sum of the weights of a vertex's edges, loops aside.
double degree(const SparseMatrix& graph, Index vertex);

/// The Laplacian of a weighted graph, plus the identity. Loops play no part.
SparseMatrix shifted_laplacian(const SparseMatrix& graph);

}  // namespace runnel::command
