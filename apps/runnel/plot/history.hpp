#pragma once

#include <vector>

#include "plot/svg.hpp"

namespace runnel::command {

/// The residuals of a solve, thinned out as it goes on.
class History {
 public:
  void add(Index iterations, double residual);
  /// Ends with this point.
  [[nodiscard]] Panel draw(Index iterations, double residual, double tolerance) const;

 private:
  struct Sample {
    Index iterations;
    double residual;
  };

  std::vector<Sample> samples_ = {{0, 1}};
  Index least_gap_ = 1;
};

}  // namespace runnel::command
