#pragma once

#include "color/color_job.hpp"
#include "color/readers.hpp"

namespace runnel::detail {

/// Weights that are finite and not negative. They are also given as whole units, of which the
/// greatest has 2^62 over the number of weights, to within a factor of 4, and at most 2^52.
struct CheckedWeights {
  RUNNEL_FN Word units(Index i) const { return in_units(values[i]); }
  // The factors are powers of two, so every device gets the same. One alone could overflow.
  [[nodiscard]] RUNNEL_FN Word in_units(double weight) const {
    return static_cast<Word>(static_cast<Index>(weight * factors[0] * factors[1]));
  }

  NumberReader values;
  double factors[2] = {1, 1};
  double least = 1, greatest = 1;  ///< On any rank.
};

/// These are collective.
CheckedWeights check_point_weights(const ColorJob& job);
CheckedWeights check_edge_weights(const ColorJob& job);

}  // namespace runnel::detail
