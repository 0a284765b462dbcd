// An iteration of the command's own solver, against cuSPARSE and cuBLAS.
#include <dlfcn.h>

#include <cmath>
#include <stdexcept>

#include "harness/case.hpp"
#include "pieces.hpp"
#include "solve/library_solver.hpp"
#include "solver/iteration.hpp"
#include "solver/solver.hpp"

namespace bench {
namespace {

using runnel::Index;
using runnel::command::SparseMatrix;
using Vector = std::vector<double>;

// Neither grid has converged to rounding by then, so each is a whole iteration.
constexpr int iterations = 96;

std::unique_ptr<LibrarySolver> library_solver(const SparseMatrix& matrix, const Vector& b) {
  void* const module = dlopen("librunnel-bench-solve.so", RTLD_NOW);
  void* const entry = module == nullptr ? nullptr : dlsym(module, "make_library_solver");
  if (entry == nullptr) throw std::runtime_error(dlerror());

  const std::vector<int> offsets(matrix.offsets.begin(), matrix.offsets.end());
  Vector inverse_diagonal(matrix.rows());
  for (Index row = 0; row < matrix.rows(); ++row) inverse_diagonal[row] = 1 / matrix.at(row, row);
  std::unique_ptr<LibrarySolver> solver;
  reinterpret_cast<decltype(&make_library_solver)>(entry)(
      {offsets, matrix.columns, matrix.values, inverse_diagonal, b}, solver);
  return solver;
}

/// An iterate of conjugate gradients from zero is orthogonal to its residual, converged or not.
void require_iterate(const SparseMatrix& matrix, const Vector& b, const Vector& x) {
  double xb = 0, xr = 0;
  for (Index row = 0; row < matrix.rows(); ++row) {
    double r = b[row];
    for (Index e = matrix.offsets[row]; e < matrix.offsets[row + 1]; ++e) {
      r -= matrix.values[e] * x[matrix.columns[e]];
    }
    xb += x[row] * b[row];
    xr += x[row] * r;
  }
  require(xb > 0 && std::abs(xr) <= 1e-8 * xb, "the iterate is orthogonal to its residual");
}

void require_agreement(const Vector& first, const Vector& second) {
  for (std::size_t i = 0; i < first.size(); ++i) {
    require(std::abs(first[i] - second[i]) <= 1e-7 * std::abs(second[i]), "the iterates agree");
  }
}

Measurement measure(const char* grid, int rounds) {
  namespace command = runnel::command;
  const command::Problem problem = command::poisson_problem(grid);
  const Vector b(problem.matrix.rows(), 1.0);
  const runnel::Queue queue(runnel::find_device("cuda:0"));
  const command::Solver solver(command::plan_pieces(problem.matrix, 1, {}, queue), problem, b);
  const auto baseline = library_solver(problem.matrix, b);

  const auto runnel_round = [&] {
    command::Iteration& iteration = *solver.iteration();
    iteration.clear_solution();
    iteration.restart(0);
    command::Progress reached;
    const double time = seconds([&] { reached = iteration.advance({0, iterations}); });
    require(reached.iterations == iterations, "every iteration ran");
    return 1e6 * time / iterations;
  };
  const auto baseline_round = [&] {
    baseline->restart();
    return 1e6 * seconds([&] { baseline->iterate(iterations); }) / iterations;
  };
  Measurement measurement = alternate(rounds, runnel_round, baseline_round);

  const Vector ours = solver.solution(), theirs = baseline->solution();
  require_iterate(problem.matrix, b, ours);
  require_iterate(problem.matrix, b, theirs);
  require_agreement(ours, theirs);
  return measurement;
}

constexpr const char* includes =
    "An iteration of Jacobi-preconditioned CG in one piece, as the mean of 96, with Runnel's "
    "checks "
    "for convergence; against cuSPARSE CSR and cuBLAS on one stream, with scalars on the device "
    "and "
    "no such checks";

const Registration cases({
    {"solve.small", "us", 0.6, includes, Needs::gpu, [] { return measure("32x32x32", 31); }},
    {"solve.large", "us", 1.0, includes, Needs::gpu, [] { return measure("256x256x256", 3); }},
});

}  // namespace
}  // namespace bench
