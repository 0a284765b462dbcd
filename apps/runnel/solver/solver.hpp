#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "device_matrix.hpp"
#include "ranks.hpp"
#include "runnel/halo.hpp"
#include "solver/outcome.hpp"
#include "solver/progress.hpp"

namespace runnel::command {

class Iteration;

/// Solves a real system that is symmetric, at least to rounding, until both true residuals of the
/// Outcome are within a tolerance. The plain one alone is blind to all other rows where a few have
/// a huge diagonal entry and right-hand side, as penalty boundary conditions do.
class Solver {
 public:
  using Observer = std::function<void(Index iterations, double residual)>;

  /// The plan must be that of the matrix, on one queue, and the diagonal must be positive. The
  /// right-hand side is for the matrix's rows. Between them the ranks, which must outlive this,
  /// hold each row once. `name` is for messages.
  Solver(const HaloPlan& plan, const DeviceMatrix& matrix, const Array<double>& right_hand_side,
         std::string name, const Ranks& ranks = Ranks::alone());
  ~Solver();

  /// Gives up early once rounding keeps the residuals from falling. Throws BadInput if the matrix
  /// turns out not to be positive definite, std::overflow_error if the iteration overflows, and
  /// std::range_error if doubles cannot hold the solution. Every rank throws the same.
  Outcome solve(double tolerance, Index max_iterations, const Observer& observe = {});
  /// All of it on rank 0, and nothing elsewhere.
  [[nodiscard]] std::vector<double> solution() const;

  /// For timing iterations alone. There is none where the right-hand side is zero.
  [[nodiscard]] Iteration* iteration() const { return iteration_.get(); }

 private:
  /// The residuals of x, from the Progress of a restart. `x_norm` has the weight of z, and is 0 if
  /// the scaled residual may not be taken relative to it.
  [[nodiscard]] Outcome measure(const Progress& truth, double tolerance, double x_norm) const;
  /// Rounds x to what doubles hold in the caller's units, and gives the outcome for that.
  Outcome round_to_range(const Outcome& exact, double tolerance, double x_norm);
  void check_finite(const Progress& progress) const;

  const Ranks& ranks_;
  std::string name_;
  Index rows_;
  Weights weights_;
  Progress start_;  ///< That of x = 0, to which the residuals are relative.
  int solution_exponent_ = 0;
  std::unique_ptr<Iteration> iteration_;
};

}  // namespace runnel::command
