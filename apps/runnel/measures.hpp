#pragma once

#include <span>

#include "device_matrix.hpp"
#include "division.hpp"

namespace runnel::command {

/// The entries of these rows whose column is another piece's, counted on the queue's device.
Index count_cut_entries(const DeviceMatrix& matrix, const Division& division, const Queue& queue);

/// The heaviest piece's weight over the mean; of several weights for each row, the worst such.
/// Without any, each row weighs 1.
double imbalance_of(const Division& division, Index rows, std::span<const Index> row_weights);

}  // namespace runnel::command
