#include "solver/solver.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>

#include "bad_input.hpp"
#include "solver/iteration.hpp"
#include "solver/system.hpp"

namespace runnel::command {
namespace {

constexpr double epsilon = std::numeric_limits<double>::epsilon();

/// A sum of squares below this may have lost terms to underflow.
constexpr double least_sound_square = 0x1p-900;
/// Brings the terms of such a sum back into range.
constexpr double magnification = 0x1p600;
/// In a well scaled system |b / d| is at most a few times |x|. Beyond this ratio, a scaled residual
/// that is small beside the first may leave x far from the solution.
constexpr double usual_ratio_to_x = 16;

}  // namespace

Solver::Solver(const HaloPlan& plan, const DeviceMatrix& matrix,
               const Array<double>& right_hand_side, std::string name, const Ranks& ranks)
    : ranks_(ranks), name_(std::move(name)), rows_(matrix.all_rows) {
  const HaloGroup group =
      plan.groups().empty() ? HaloGroup{Queue(Device())} : plan.groups().front();
  const std::optional<System> system = assemble_system(group, matrix, right_hand_side, ranks);
  if (!system) return;
  weights_ = system->scaling.weights;
  solution_exponent_ = system->scaling.matrix_exponent - system->scaling.b_exponent;
  iteration_ = std::make_unique<Iteration>(plan, group, *system, ranks);
}

Solver::~Solver() = default;

void Solver::check_finite(const Progress& progress) const {
  if (progress.breakdown != Progress::overflow && std::isfinite(progress.rz) &&
      std::isfinite(progress.rr) && std::isfinite(progress.zz)) {
    return;
  }
  throw std::overflow_error(fmt::format(
      "{}: a dot product overflowed after {} iterations; the matrix may be singular or not "
      "positive definite, or its entries may span too wide a range",
      name_, progress.iterations));
}

Outcome Solver::measure(const Progress& truth, double tolerance, double x_norm) const {
  check_finite(truth);
  const double r = truth.rr < least_sound_square
                       ? iteration_->residual_norm(weights_.r * magnification) / magnification
                       : std::sqrt(truth.rr);
  const double reference = std::max(std::sqrt(start_.zz), x_norm);
  Outcome outcome{.iterations = truth.iterations,
                  .residual = r / std::sqrt(start_.rr),
                  .scaled_residual = std::sqrt(truth.zz) / reference};
  outcome.converged = outcome.residual <= tolerance && outcome.scaled_residual <= tolerance;
  return outcome;
}

Outcome Solver::round_to_range(const Outcome& exact, double tolerance, double x_norm) {
  if (!iteration_->round_solution(solution_exponent_)) return exact;
  const Progress truth = iteration_->restart(exact.iterations);
  if (!std::isfinite(truth.rr)) {
    throw std::range_error(
        fmt::format("{}: the solution overflows a double; scale the right-hand side down", name_));
  }
  const Outcome rounded = measure(truth, tolerance, x_norm);
  if (exact.converged && !rounded.converged) {
    throw std::range_error(
        fmt::format("{}: the solution underflows a double; scale the right-hand side up", name_));
  }
  return rounded;
}

Outcome Solver::solve(double tolerance, Index max_iterations, const Observer& observe) {
  if (!iteration_) return {};
  const auto report = [&](const Progress& now) {
    if (observe) observe(now.iterations, std::sqrt(now.rr / start_.rr));
  };
  const auto aim = [&](double at_start, double now) {
    return std::max(tolerance * tolerance * at_start, epsilon * epsilon * now);
  };

  // The residual that the iteration carries drifts away from the true one. So each time that it
  // reaches the tolerance the true one is computed, and the iteration goes on from that if need be.
  iteration_->clear_solution();
  Progress truth = start_ = iteration_->restart(0);
  Outcome outcome = measure(truth, tolerance, 0);
  Outcome best = outcome;
  double x_norm = 0;
  double zz_reference = start_.zz;
  bool go_on = !outcome.converged;
  while (go_on && truth.iterations < max_iterations) {
    const Goal goal{aim(start_.rr, truth.rr), max_iterations, aim(zz_reference, truth.zz)};
    const Progress reached = iteration_->advance(goal, report);
    if (reached.breakdown == Progress::indefinite) {
      throw BadInput("{}: the matrix is not positive definite, as iteration {} showed", name_,
                     reached.iterations + 1);
    }
    check_finite(reached);
    // Rounding leaves a scaled residual in proportion to |x|, which may dwarf |b / d|. But x also
    // grows without bound where there is no solution, so it counts only once it has settled.
    x_norm = reached.zz <= goal.zz ? iteration_->solution_norm(weights_.z) : 0;
    if (!std::isfinite(x_norm)) x_norm = 0;
    const double zz_before = truth.zz;
    truth = iteration_->restart(reached.iterations);
    outcome = measure(truth, tolerance, x_norm);

    bool gaining = false;
    for (const auto which : {&Outcome::residual, &Outcome::scaled_residual}) {
      gaining |= best.*which > tolerance && outcome.*which < best.*which;
      best.*which = std::min(best.*which, outcome.*which);
    }
    // Where |b / d| dwarfs |x| instead, x is refined for as long as that halves the residual.
    const bool x_is_small = x_norm > 0 && usual_ratio_to_x * x_norm < std::sqrt(start_.zz);
    zz_reference = x_is_small ? x_norm * x_norm : start_.zz;
    const bool refine =
        x_is_small && std::sqrt(truth.zz) > tolerance * x_norm && 4 * truth.zz < zz_before;
    go_on = outcome.converged ? refine : gaining;
  }

  outcome = round_to_range(outcome, tolerance, x_norm);
  outcome.stalled = !outcome.converged && outcome.iterations < max_iterations;
  return outcome;
}

std::vector<double> Solver::solution() const {
  if (!iteration_) return std::vector<double>(ranks_.rank() == 0 ? rows_ : 0);
  std::vector<double> x = iteration_->solution();
  for (double& value : x) value = std::ldexp(value, solution_exponent_);
  return x;
}

}  // namespace runnel::command
