#include "solver/solver.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <stdexcept>

#include "bad_input.hpp"
#include "solver/iteration.hpp"

namespace runnel::command {
namespace {

constexpr double epsilon = std::numeric_limits<double>::epsilon();

double largest_magnitude(const std::vector<double>& values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

/// The power of two midway between the least and the greatest of some positive values.
int middle_exponent(const std::vector<double>& values, const Ranks& ranks) {
  const double least =
      ranks.fold(Ranks::Fold::least,
                 values.empty() ? std::numeric_limits<double>::max() : std::ranges::min(values));
  const double greatest = ranks.fold(Ranks::Fold::greatest, largest_magnitude(values));
  return std::clamp(std::midpoint(std::ilogb(least), std::ilogb(greatest)), -1000, 1000);
}

}  // namespace

Solver::Solver(const HaloPlan& plan, const Problem& problem, std::vector<double> right_hand_side,
               const Ranks& ranks)
    : ranks_(ranks), name_(problem.name), rows_(problem.matrix.all_rows()) {
  const double largest = ranks.fold(Ranks::Fold::greatest, largest_magnitude(right_hand_side));
  if (largest == 0) return;
  const int b_exponent = std::ilogb(largest);
  for (double& value : right_hand_side) {
    value = std::ldexp(value, -b_exponent);
    bb_ += value * value;
  }

  const SparseMatrix& matrix = problem.matrix;
  bb_ = ranks.fold(Ranks::Fold::sum, bb_);
  std::vector<double> diagonal(matrix.rows());
  for (Index row = 0; row < matrix.rows(); ++row) diagonal[row] = matrix.diagonal(row);
  const int matrix_exponent = middle_exponent(diagonal, ranks);
  const GlobalValues values{
      Array<Index>(matrix.offsets, "offsets"), Array<double>(matrix.values, "matrix"),
      std::ldexp(1.0, -matrix_exponent), matrix.excerpt ? &*matrix.excerpt : nullptr};
  for (double& value : diagonal) value = 1 / (value * values.scale);

  solution_exponent_ = b_exponent - matrix_exponent;
  iteration_ = std::make_unique<Iteration>(plan, values, diagonal, right_hand_side, ranks);
}

Solver::~Solver() = default;

Outcome Solver::solve(double tolerance, Index max_iterations, const Observer& observe) {
  if (!iteration_) return {};
  const auto relative = [&](const Progress& progress) { return std::sqrt(progress.rr / bb_); };
  const auto report = [&](const Progress& progress) {
    if (observe) observe(progress.iterations, relative(progress));
  };

  // The residual that the iteration carries drifts away from the true one. So each time that it
  // reaches the tolerance the true one is computed, and the iteration goes on from that if need be.
  Progress truth = iteration_->restart(0);
  bool gaining = true;
  while (gaining && relative(truth) > tolerance && truth.iterations < max_iterations) {
    const double aim = std::max(tolerance * tolerance * bb_, epsilon * epsilon * truth.rr);
    const Progress reached = iteration_->advance({aim, max_iterations}, report);
    if (reached.indefinite != 0) {
      throw BadInput("{}: the matrix is not positive definite, as iteration {} showed", name_,
                     reached.iterations + 1);
    }
    const double before = truth.rr;
    truth = iteration_->restart(reached.iterations);
    if (!std::isfinite(truth.rr)) {
      throw std::overflow_error(fmt::format(
          "{}: iteration {} overflowed; the matrix may be singular or not positive definite", name_,
          reached.iterations));
    }
    gaining = truth.rr < before;
  }
  const bool converged = relative(truth) <= tolerance;
  return {truth.iterations, relative(truth), converged,
          !converged && truth.iterations < max_iterations};
}

std::vector<double> Solver::solution() const {
  if (!iteration_) return std::vector<double>(ranks_.rank() == 0 ? rows_ : 0);
  std::vector<double> x = iteration_->solution();
  ranks_.together([&] {
    const double largest = largest_magnitude(x);
    if (largest == 0 || std::isnormal(std::ldexp(largest, solution_exponent_))) return;
    throw std::range_error(fmt::format("{}: the solution is beyond the range of a double", name_));
  });
  for (double& value : x) value = std::ldexp(value, solution_exponent_);
  return x;
}

}  // namespace runnel::command
