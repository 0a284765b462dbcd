#pragma once

#include "runnel/config.hpp"

namespace runnel::command {

/// The scalars that one iteration hands to the next. They are the result of a sum over all rows,
/// so that counting iterations and deciding to stop take no kernel of their own.
struct Progress {
  double rz = 0;  ///< The residual times the preconditioned residual.
  double rr = 0;  ///< The residual times itself.
  Index iterations = 0;
  Index indefinite = 0;  ///< Not zero once a direction has shown no positive curvature.

  RUNNEL_FN Progress operator+(const Progress& other) const {
    return {rz + other.rz, rr + other.rr, iterations + other.iterations,
            indefinite + other.indefinite};
  }
};

/// When to stop. From then on an iteration changes nothing.
struct Goal {
  double rr = 0;
  Index iterations = 0;

  [[nodiscard]] RUNNEL_FN bool calls_for_more(const Progress& now) const {
    // All are evaluated, so that a GPU loads them together.
    const bool far = now.rr > rr;
    const bool early = now.iterations < iterations;
    const bool sound = now.indefinite == 0;
    return far && early && sound;
  }
};

}  // namespace runnel::command
