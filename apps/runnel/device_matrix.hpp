// A rank's rows of a matrix, in arrays that loops can read.
#pragma once

#include <cstdint>

#include "bisect.hpp"
#include "input/grid.hpp"
#include "input/sparse_matrix.hpp"
#include "runnel/array.hpp"
#include "runnel/queue.hpp"

namespace runnel::command {

/// As a SparseMatrix: compressed rows that count from 0, with the whole matrix's columns.
struct DeviceMatrix {
  [[nodiscard]] bool is_whole() const { return rows.size() == all_rows; }

  RowSet rows;  ///< Which of the whole matrix's it has.
  Index all_rows = 0;
  Array<Index> offsets;
  Array<std::int32_t> columns;
  Array<double> values;  ///< Empty if only the pattern was asked for.
};

/// The run that has the row at a place, in a body.
RUNNEL_FN inline Index run_at(const View<const RowSet::Run>& runs, Index place) {
  return last_where(0, runs.size(), [&](Index k) { return runs[k].first_place <= place; });
}

enum class Entries { pattern, values };

DeviceMatrix copy_matrix(const SparseMatrix& matrix, Entries entries = Entries::values);

/// Submits the loop that makes these rows on the queue's device.
DeviceMatrix make_matrix(const Stencil& stencil, const RowSet& rows, const Queue& queue,
                         Entries entries = Entries::values);

/// Where each of some rows is among the matrix's own. It must have them all.
Array<Index> places_of_rows(const DeviceMatrix& matrix, const Array<Index>& rows,
                            const Queue& queue);

}  // namespace runnel::command
