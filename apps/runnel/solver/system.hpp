// Assembles what the iteration reads, on the device.
#pragma once

#include <optional>

#include "device_matrix.hpp"
#include "ranks.hpp"
#include "solver/progress.hpp"
#include "solver/sliced_matrix.hpp"

namespace runnel::command {

/// The powers of two by which a system is multiplied. They change no rounding, and keep the dot
/// products of the iteration within range whatever the system's units.
struct Scaling {
  int matrix_exponent, b_exponent;
  Weights weights;
};

/// A rank's rows of a scaled system, in the numbering of its group.
struct System {
  Scaling scaling;
  SlicedMatrix matrix;
  Array<double> inverse_diagonal, b;
};

/// The group must be of the matrix's own plan, and the diagonal positive. The right-hand side has a
/// value for each row of `matrix`. All ranks get the same scaling, or nothing if the right-hand
/// side is zero on all.
std::optional<System> assemble_system(const HaloGroup& group, const DeviceMatrix& matrix,
                                      const Array<double>& right_hand_side, const Ranks& ranks);

}  // namespace runnel::command
