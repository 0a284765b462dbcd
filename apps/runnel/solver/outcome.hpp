#pragma once

#include "runnel/config.hpp"

namespace runnel::command {

struct Outcome {
  Index iterations = 0;
  double residual = 0;  ///< |b - Ax| / |b|, and 0 where b is zero.
  bool converged = true;
  bool stalled = false;  ///< It gave up with iterations to spare.
};

}  // namespace runnel::command
