#include "input/sparse_matrix.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "input/large_vector.hpp"

namespace runnel::command {
namespace {

/// A counting sort by row, which leaves each row in the order given.
SparseMatrix group_by_row(Index rows, const std::vector<Entry>& entries, Mirror mirror) {
  const auto mirrored = [&](const Entry& entry) {
    return mirror != Mirror::none && entry.row != entry.column;
  };
  SparseMatrix matrix;
  // Shifted by two, so that the cursors end as the offsets.
  auto& cursors = matrix.offsets;
  reserve_large(cursors, rows + 2);
  cursors.assign(rows + 2, 0);
  for (const Entry& entry : entries) {
    ++cursors[Index{entry.row} + 2];
    if (mirrored(entry)) ++cursors[Index{entry.column} + 2];
  }
  std::partial_sum(cursors.begin(), cursors.end(), cursors.begin());
  reserve_large(matrix.columns, cursors.back());
  reserve_large(matrix.values, cursors.back());
  matrix.columns.resize(cursors.back());
  matrix.values.resize(cursors.back());

  const auto place = [&](Index row, std::int32_t column, double value) {
    const Index slot = cursors[row + 1]++;
    matrix.columns[slot] = column;
    matrix.values[slot] = value;
  };
  // Out of row order, each cursor and each slot would be a wait for memory.
  const auto prefetch = [&](Index row_soon, Index row_later) {
    const Index slot = cursors[row_soon + 1];
    __builtin_prefetch(matrix.columns.data() + slot, 1);
    __builtin_prefetch(matrix.values.data() + slot, 1);
    __builtin_prefetch(cursors.data() + row_later + 1, 1);
  };
  constexpr std::size_t ahead = 16;
  const double sign = mirror == Mirror::negated ? -1 : 1;
  for (std::size_t e = 0; e < entries.size(); ++e) {
    if (e + 2 * ahead < entries.size()) {
      const Entry& soon = entries[e + ahead];
      const Entry& later = entries[e + 2 * ahead];
      prefetch(soon.row, later.row);
      if (mirror != Mirror::none) prefetch(soon.column, later.column);
    }
    const Entry& entry = entries[e];
    place(entry.row, entry.column, entry.value);
    if (mirrored(entry)) place(entry.column, entry.row, sign * entry.value);
  }
  cursors.pop_back();
  return matrix;
}

void sort_rows(SparseMatrix& matrix) {
  struct Item {
    std::int32_t column;
    Index place;
    double value;
  };
  std::vector<Item> items;
  for (Index row = 0; row < matrix.rows(); ++row) {
    const Index begin = matrix.offsets[row];
    const Index end = matrix.offsets[row + 1];
    if (std::is_sorted(matrix.columns.begin() + begin, matrix.columns.begin() + end)) continue;
    items.clear();
    for (Index e = begin; e < end; ++e) items.push_back({matrix.columns[e], e, matrix.values[e]});
    std::sort(items.begin(), items.end(), [](const Item& a, const Item& b) {
      return std::pair(a.column, a.place) < std::pair(b.column, b.place);
    });
    for (Index e = begin; e < end; ++e) {
      matrix.columns[e] = items[e - begin].column;
      matrix.values[e] = items[e - begin].value;
    }
  }
}

void sum_repeats(SparseMatrix& matrix) {
  Index kept = 0;
  Index next = 0;
  for (Index row = 0; row < matrix.rows(); ++row) {
    for (; next < matrix.offsets[row + 1]; ++next) {
      if (kept > matrix.offsets[row] && matrix.columns[kept - 1] == matrix.columns[next]) {
        matrix.values[kept - 1] += matrix.values[next];
      } else {
        matrix.columns[kept] = matrix.columns[next];
        matrix.values[kept++] = matrix.values[next];
      }
    }
    matrix.offsets[row + 1] = kept;
  }
  matrix.columns.resize(kept);
  matrix.values.resize(kept);
}

}  // namespace

double SparseMatrix::at(Index row, Index column) const {
  const auto end = columns.begin() + offsets[row + 1];
  const auto found = std::lower_bound(columns.begin() + offsets[row], end, column);
  return found != end && *found == column ? values[found - columns.begin()] : 0.0;
}

SparseMatrix assemble(Index rows, const std::vector<Entry>& entries, Mirror mirror) {
  SparseMatrix matrix = group_by_row(rows, entries, mirror);
  sort_rows(matrix);
  sum_repeats(matrix);
  return matrix;
}

SparseMatrix excerpt_of(const SparseMatrix& whole, const RowSet& rows) {
  SparseMatrix part{.excerpt = Excerpt{rows, whole.rows()}};
  RowSet entries;
  part.offsets.reserve(rows.size() + 1);
  for (const RowSet::Run& run : rows.runs()) {
    for (Index row = run.begin; row < run.end; ++row) {
      entries.add(whole.offsets[row], whole.offsets[row + 1]);
      part.offsets.push_back(entries.size());
    }
  }
  part.columns = entries.pick(whole.columns.data());
  part.values = entries.pick(whole.values.data());
  return part;
}

std::optional<Entry> find_overflow(const SparseMatrix& matrix) {
  return find_entry(matrix, [](const Entry& entry) { return !std::isfinite(entry.value); });
}

double degree(const SparseMatrix& graph, Index vertex) {
  double sum = 0;
  for (Index e = graph.offsets[vertex]; e < graph.offsets[vertex + 1]; ++e) {
    if (graph.columns[e] != vertex) sum += graph.values[e];
  }
  return sum;
}

SparseMatrix shifted_laplacian(const SparseMatrix& graph) {
  SparseMatrix matrix;
  matrix.offsets.reserve(graph.rows() + 1);
  matrix.columns.reserve(graph.entries() + graph.rows());
  matrix.values.reserve(graph.entries() + graph.rows());
  for (Index row = 0; row < graph.rows(); ++row) {
    const Index begin = graph.offsets[row];
    const Index end = graph.offsets[row + 1];
    for (Index e = begin; e < end; ++e) {
      if (graph.columns[e] < row) matrix.append(graph.columns[e], -graph.values[e]);
    }
    matrix.append(row, 1 + degree(graph, row));
    for (Index e = begin; e < end; ++e) {
      if (graph.columns[e] > row) matrix.append(graph.columns[e], -graph.values[e]);
    }
    matrix.end_row();
  }
  return matrix;
}

}  // namespace runnel::command
