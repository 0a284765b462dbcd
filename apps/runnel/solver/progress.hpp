#pragma once

#include "runnel/config.hpp"

namespace runnel::command {

/// Powers of two that bring the residual r and the preconditioned residual z near 1 at the start,
/// so that their squares stay within range.
struct Weights {
  double r = 1, z = 1;
};

/// The scalars that one iteration hands to the next. They are the result of a sum over all rows,
/// so that counting iterations and deciding to stop take no kernel of their own.
struct Progress {
  /// Values of `breakdown`: the curvature along a direction was not positive, or was not finite.
  static constexpr Index indefinite = 1, overflow = 2;

  double rz = 0;
  double rr = 0, zz = 0;  ///< With their Weights.
  Index iterations = 0;
  Index breakdown = 0;

  RUNNEL_FN void add_row(double r, double inverse_diagonal, const Weights& weights) {
    const double z = r * inverse_diagonal;
    rz += r * z;
    rr += (weights.r * r) * (weights.r * r);
    zz += (weights.z * z) * (weights.z * z);
  }

  RUNNEL_FN Progress operator+(const Progress& other) const {
    return {rz + other.rz, rr + other.rr, zz + other.zz, iterations + other.iterations,
            breakdown + other.breakdown};
  }
};

/// When to stop. From then on an iteration changes nothing.
struct Goal {
  /// Below this the curvature could underflow, and so make the matrix seem indefinite.
  static constexpr double least_rz = 0x1p-900;

  double rr = 0;
  Index iterations = 0;
  double zz = 0;

  [[nodiscard]] RUNNEL_FN bool calls_for_more(const Progress& now) const {
    // All are evaluated, so that a GPU loads them together.
    const bool r_far = now.rr > rr;
    const bool z_far = now.zz > zz;
    const bool early = now.iterations < iterations;
    const bool in_range = now.rz > least_rz;
    const bool sound = now.breakdown == 0;
    return (r_far || z_far) && early && in_range && sound;
  }
};

}  // namespace runnel::command
