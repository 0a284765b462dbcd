#pragma once

#include "runnel/config.hpp"

namespace runnel::command {

struct Outcome {
  Index iterations = 0;
  double residual = 0;  ///< |b - Ax| / |b|, and 0 where b is zero.
  /// |(b - Ax) / d| over the greater of |b / d| and |x|, where d is the diagonal.
  double scaled_residual = 0;
  bool converged = true;
  bool stalled = false;  ///< It gave up with iterations to spare.
};

}  // namespace runnel::command
