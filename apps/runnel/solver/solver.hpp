#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "input/problem.hpp"
#include "ranks.hpp"
#include "runnel/halo.hpp"
#include "solver/outcome.hpp"

namespace runnel::command {

class Iteration;

/// Solves a real, symmetric Problem to a tolerance on its true residual. The system is scaled by
/// powers of two, which changes no rounding and keeps the squares in its dot products within range.
class Solver {
 public:
  using Observer = std::function<void(Index iterations, double residual)>;

  /// The plan must be that of the problem's matrix, whose diagonal must be positive. The
  /// right-hand side is for that matrix's rows. Between them the ranks, which must outlive this,
  /// hold each row once.
  Solver(const HaloPlan& plan, const Problem& problem, std::vector<double> right_hand_side,
         const Ranks& ranks = Ranks::alone());
  ~Solver();

  /// Gives up early once rounding keeps the residual from falling. Throws BadInput if the matrix
  /// turns out not to be positive definite, and std::overflow_error if the numbers overflow.
  Outcome solve(double tolerance, Index max_iterations, const Observer& observe = {});
  /// All of it on rank 0, and nothing elsewhere. Throws std::range_error if a double cannot hold
  /// it.
  [[nodiscard]] std::vector<double> solution() const;

  /// For timing iterations alone. There is none where the right-hand side is zero.
  [[nodiscard]] Iteration* iteration() const { return iteration_.get(); }

 private:
  const Ranks& ranks_;
  std::string name_;
  Index rows_;
  double bb_ = 0;  ///< The scaled right-hand side times itself.
  int solution_exponent_ = 0;
  std::unique_ptr<Iteration> iteration_;
};

}  // namespace runnel::command
