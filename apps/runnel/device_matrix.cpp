#include "device_matrix.hpp"

#include <vector>

#include "bisect.hpp"

namespace runnel::command {
namespace {

struct MakeRow {
  RUNNEL_FN void operator()(Index place) const {
    const Index k = run_at(runs, place);
    const Index row = runs[k].begin + (place - runs[k].first_place);
    Index entry = stencil.entries_before(row) - entries_skipped[k];
    if (place == 0) offsets[0] = 0;
    stencil.for_each_entry(row, [&](Index column, double value) {
      if (values.size() > 0) values[entry] = value;
      columns[entry++] = static_cast<std::int32_t>(column);
    });
    offsets[place + 1] = entry;
  }

  Stencil stencil;
  View<const RowSet::Run> runs;
  View<const Index> entries_skipped;  ///< Those of other ranks' rows, before each run.
  View<Index> offsets;
  View<std::int32_t> columns;
  View<double> values;
};

struct FindPlace {
  RUNNEL_FN void operator()(Index i) const {
    const Index row = rows[i];
    const Index k = last_where(0, runs.size(), [&](Index j) { return runs[j].begin <= row; });
    places[i] = runs[k].first_place + (row - runs[k].begin);
  }

  View<const RowSet::Run> runs;
  View<const Index> rows;
  View<Index> places;
};

}  // namespace

DeviceMatrix copy_matrix(const SparseMatrix& matrix, Entries entries) {
  return {matrix.excerpt ? matrix.excerpt->rows : RowSet(0, matrix.rows()), matrix.all_rows(),
          Array<Index>(matrix.offsets, "offsets"), Array<std::int32_t>(matrix.columns, "columns"),
          entries == Entries::values ? Array<double>(matrix.values, "matrix") : Array<double>()};
}

DeviceMatrix make_matrix(const Stencil& stencil, const RowSet& rows, const Queue& queue,
                         Entries entries) {
  std::vector<Index> skipped;
  Index count = 0;
  for (const RowSet::Run& run : rows.runs()) {
    skipped.push_back(stencil.entries_before(run.begin) - count);
    count = stencil.entries_before(run.end) - skipped.back();
  }
  DeviceMatrix matrix{rows, stencil.rows(), Array<Index>(rows.size() + 1, "offsets"),
                      Array<std::int32_t>(count, "columns"),
                      Array<double>(entries == Entries::values ? count : 0, "matrix")};
  if (rows.size() == 0) return matrix;
  const MakeRow body{.stencil = stencil,
                     .runs = Array<RowSet::Run>(rows.runs(), "runs").read(),
                     .entries_skipped = Array<Index>(skipped, "entries skipped").read(),
                     .offsets = matrix.offsets.overwrite(),
                     .columns = matrix.columns.overwrite(),
                     .values = matrix.values.overwrite()};
  queue.parallel_for(rows.size(), body, {.name = "make matrix"});
  return matrix;
}

Array<Index> places_of_rows(const DeviceMatrix& matrix, const Array<Index>& rows,
                            const Queue& queue) {
  if (matrix.is_whole() || rows.size() == 0) return rows;
  Array<Index> places(rows.size(), "places");
  const FindPlace body{Array<RowSet::Run>(matrix.rows.runs(), "runs").read(), rows.read(),
                       places.overwrite()};
  queue.parallel_for(rows.size(), body, {.name = "find places"});
  return places;
}

}  // namespace runnel::command
