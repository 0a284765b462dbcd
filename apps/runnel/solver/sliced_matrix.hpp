#pragma once

#include "device_matrix.hpp"
#include "runnel/array.hpp"
#include "runnel/halo.hpp"

namespace runnel::command {

/// Sparse rows, stored in slices of 2^shift. Within a slice the j-th entries of all rows lie side
/// by side, and shorter rows are padded with zeros. With a slice for each warp, a thread for each
/// row reads memory in whole lines; with a shift of 0 this is CSR, which suits a CPU.
struct SlicedRows {
  static constexpr int warp_shift = 5;

  struct Reader;
  [[nodiscard]] Reader read() const;

  int shift = 0;
  Index count = 0;
  Array<Index> starts;  ///< Of each slice, and the end of the last.
  Array<LocalIndex> columns;
  Array<double> values;
};

struct SlicedRows::Reader {
  /// The product of a row and a vector.
  [[nodiscard]] RUNNEL_FN double times(Index row, const View<const double>& vector) const {
    return shift == 0 ? csr_times(row, vector) : sliced_times(row, vector);
  }

  [[nodiscard]] RUNNEL_FN double csr_times(Index row, const View<const double>& vector) const {
    double sum = 0;
    for (Index e = starts[row]; e < starts[row + 1]; ++e) sum += values[e] * vector[columns[e]];
    return sum;
  }

  /// A batch's loads are all in flight at once, even where the row ends partway through it.
  [[nodiscard]] RUNNEL_FN double sliced_times(Index row, const View<const double>& vector) const {
    constexpr int height = 1 << warp_shift;
    constexpr int batch = 8;
    const Index start = starts[row >> warp_shift];
    int left = static_cast<int>((starts[(row >> warp_shift) + 1] - start) >> warp_shift);
    double sum = 0;
    for (Index e = start + (row & (height - 1)); left > 0; left -= batch, e += batch * height) {
      LocalIndex column[batch];
      double value[batch];
      for (int j = 0; j < batch; ++j) {
        column[j] = j < left ? columns[e + j * height] : 0;
        value[j] = j < left ? values[e + j * height] : 0.0;
      }
      for (int j = 0; j < batch; ++j) sum += value[j] * vector[column[j]];
    }
    return sum;
  }

  View<const Index> starts;
  View<const LocalIndex> columns;
  View<const double> values;
  Index shift;
};

inline SlicedRows::Reader SlicedRows::read() const {
  return {starts.read(), columns.read(), values.read(), shift};
}

/// A group's rows, in its local numbering. A row that would hold up its thread or pad its slice
/// too much is cut into segments, and only adds up their products. Those are computed first, and
/// follow the ghosts in the vector.
struct SlicedMatrix {
  SlicedRows rows, segments;
};

/// Built on the group's queue, and laid out for its device. `places` says where each of the group's
/// rows is in `matrix`, and `scale` multiplies every value.
SlicedMatrix slice_matrix(const HaloGroup& group, const DeviceMatrix& matrix,
                          const Array<Index>& places, double scale);

}  // namespace runnel::command
