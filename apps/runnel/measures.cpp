#include "measures.hpp"

#include <algorithm>
#include <numeric>

namespace runnel::command {
namespace {

struct CutEntriesOfRow {
  RUNNEL_FN Index operator()(Index place) const {
    const Index k = run_at(runs, place);
    const Index row = runs[k].begin + (place - runs[k].first_place);
    const bool has_colors = colors.size() > 0;
    const Index piece = has_colors ? colors[row] : block_of(row, rows, pieces);
    const Index begin = piece * rows / pieces, end = (piece + 1) * rows / pieces;
    Index cut = 0;
    for (Index entry = offsets[place]; entry < offsets[place + 1]; ++entry) {
      const Index column = columns[entry];
      cut += has_colors ? colors[column] != piece : column < begin || column >= end;
    }
    return cut;
  }

  Index rows, pieces;
  View<const RowSet::Run> runs;
  View<const Index> offsets;
  View<const std::int32_t> columns, colors;
};

}  // namespace

Index count_cut_entries(const DeviceMatrix& matrix, const Division& division, const Queue& queue) {
  if (division.pieces == 1 || matrix.columns.size() == 0) return 0;
  const CutEntriesOfRow body{.rows = matrix.all_rows,
                             .pieces = division.pieces,
                             .runs = Array<RowSet::Run>(matrix.rows.runs(), "runs").read(),
                             .offsets = matrix.offsets.read(),
                             .columns = matrix.columns.read(),
                             .colors = Array<std::int32_t>(division.colors, "colors").read()};
  return queue.reduce(matrix.rows.size(), Index{0}, Sum{}, body, {.name = "edge cut"}).get();
}

double imbalance_of(const Division& division, Index rows, std::span<const Index> row_weights) {
  if (rows == 0) return 1;
  const Index pieces = division.pieces, each = std::ssize(row_weights) / rows;
  if (each == 0 && division.colors.empty()) {
    const Index largest = (rows + pieces - 1) / pieces;
    return static_cast<double>(largest * pieces) / static_cast<double>(rows);
  }
  const std::vector<std::int32_t> colors = division.listed(rows);
  double worst = 1;
  for (Index kind = 0; kind < std::max<Index>(each, 1); ++kind) {
    std::vector<double> loads(pieces);
    for (Index row = 0; row < rows; ++row) {
      loads[colors[row]] += each == 0 ? 1 : static_cast<double>(row_weights[row * each + kind]);
    }
    const double total = std::accumulate(loads.begin(), loads.end(), 0.0);
    const double heaviest = *std::max_element(loads.begin(), loads.end());
    if (total > 0) worst = std::max(worst, heaviest * static_cast<double>(pieces) / total);
  }
  return worst;
}

}  // namespace runnel::command
