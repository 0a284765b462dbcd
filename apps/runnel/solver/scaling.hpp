#pragma once

#include <optional>
#include <vector>

#include "ranks.hpp"
#include "solver/progress.hpp"

namespace runnel::command {

/// The powers of two by which a system is multiplied. They change no rounding, and keep the dot
/// products of the iteration within range whatever the system's units.
struct Scaling {
  int matrix_exponent, b_exponent;
  Weights weights;
};

/// Takes this rank's rows of the diagonal, which must be positive, and of the right-hand side.
/// Gives the same on all ranks, and nothing if the right-hand side is zero on all.
std::optional<Scaling> choose_scaling(const std::vector<double>& diagonal,
                                      const std::vector<double>& b, const Ranks& ranks);

}  // namespace runnel::command
