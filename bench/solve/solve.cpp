// The command's own solver: an iteration against cuSPARSE and cuBLAS, many pieces against one, and
// setting up against solving.
#include <dlfcn.h>
#include <fmt/format.h>

#include <cmath>
#include <optional>
#include <stdexcept>

#include "harness/case.hpp"
#include "input/problem.hpp"
#include "pieces.hpp"
#include "solve/library_solver.hpp"
#include "solver/iteration.hpp"
#include "solver/solver.hpp"

namespace bench {
namespace {

namespace command = runnel::command;
using runnel::Index;
using runnel::command::SparseMatrix;
using Vector = std::vector<double>;

// No grid has converged to rounding by then, so each is a whole iteration.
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

/// Does what `runnel solve --grid` does before it iterates, and waits.
std::unique_ptr<command::Solver> set_up(const char* grid, Index pieces,
                                        const runnel::Queue& queue) {
  const command::Stencil stencil = command::parse_grid(grid).stencil;
  const command::DeviceMatrix matrix =
      make_matrix(stencil, command::RowSet(0, stencil.rows()), queue);
  const runnel::HaloPlan plan = plan_pieces(matrix, pieces, {}, queue);
  const runnel::Array<double> b(stencil.rows(), "right-hand side");
  queue.fill(b, 1.0);
  auto solver = std::make_unique<command::Solver>(plan, matrix, b, grid);
  queue.wait();
  return solver;
}

double time_iteration(const command::Solver& solver) {
  command::Iteration& iteration = *solver.iteration();
  iteration.clear_solution();
  iteration.restart(0);
  command::Progress reached;
  const double time = seconds([&] { reached = iteration.advance({0, iterations}); });
  require(reached.iterations == iterations, "every iteration ran");
  return 1e6 * time / iterations;
}

[[maybe_unused]] Measurement against_libraries(const char* grid, int rounds) {
  const SparseMatrix matrix = command::poisson_problem(grid).matrix;
  const Vector b(matrix.rows(), 1.0);
  const auto solver = set_up(grid, 1, runnel::Queue(gpu()));
  const auto launched = library_solver(matrix, b), captured = library_solver(matrix, b);

  const auto time_library = [](LibrarySolver& library, void (LibrarySolver::*iterate)(int)) {
    library.restart();
    return 1e6 * seconds([&] { (library.*iterate)(iterations); }) / iterations;
  };
  captured->restart();
  captured->iterate(2);  // The libraries load their kernels now, and not during the capture.
  Measurement measurement = alternate(
      rounds, [&] { return time_iteration(*solver); },
      [&] { return time_library(*launched, &LibrarySolver::iterate); },
      [&] { return time_library(*captured, &LibrarySolver::iterate_in_graph); });

  const Vector ours = solver->solution();
  require_iterate(matrix, b, ours);
  for (const LibrarySolver* library : {launched.get(), captured.get()}) {
    const Vector theirs = library->solution();
    require_iterate(matrix, b, theirs);
    require_agreement(ours, theirs);
  }
  return measurement;
}

Measurement against_one_piece(Index pieces) {
  constexpr const char* grid = "64x64x64";
  const runnel::Queue queue(gpu());
  const auto many = set_up(grid, pieces, queue), one = set_up(grid, 1, queue);
  Measurement measurement = alternate(
      31, [&] { return time_iteration(*many); }, [&] { return time_iteration(*one); });

  const SparseMatrix matrix = command::poisson_problem(grid).matrix;
  require_iterate(matrix, Vector(matrix.rows(), 1.0), one->solution());
  require_agreement(many->solution(), one->solution());
  return measurement;
}

Measurement against_solving() {
  constexpr const char* grid = "256x256x256";
  const runnel::Queue queue(gpu());
  std::unique_ptr<command::Solver> solver;
  std::optional<double> first;
  command::Outcome outcome;
  const auto setting_up = [&] {
    solver.reset();
    const double time = 1e3 * seconds([&] { solver = set_up(grid, 1, queue); });
    if (!first) first = time;
    return time;
  };
  const auto solving = [&] {
    const double time = 1e3 * seconds([&] { outcome = solver->solve(1e-8, 10'000); });
    require(outcome.converged, "the solver converges");
    return time;
  };
  Measurement measurement = alternate(3, setting_up, solving);

  const SparseMatrix matrix = command::poisson_problem(grid).matrix;
  require_iterate(matrix, Vector(matrix.rows(), 1.0), solver->solution());
  measurement.note = fmt::format(
      "{} iterations; the first setup, which loads kernels and grows the pool, took {:.0f} ms",
      outcome.iterations, first.value_or(0));
  return measurement;
}

[[maybe_unused]] constexpr const char* library_includes =
    "An iteration of Jacobi-preconditioned CG in one piece, as the mean of 96, with Runnel's "
    "checks for convergence; against cuSPARSE CSR and cuBLAS on one stream, with scalars on the "
    "device and no such checks. By hand: those calls captured once as a graph of 16 iterations";
constexpr const char* pieces_includes =
    "An iteration of Jacobi-preconditioned CG on 64^3 points in equal blocks of rows, each with "
    "its own ghosts, "
    "as the mean of 96; against one piece";

const Registration cases({
#ifdef RUNNEL_BENCH_WITH_LIBRARIES
    {"solve.small", "us", 0.6, library_includes, Needs::gpu,
     [] { return against_libraries("32x32x32", 31); }},
    {"solve.large", "us", 1.0, library_includes, Needs::gpu,
     [] { return against_libraries("256x256x256", 3); }},
#endif
    {"solve.pieces.4", "us", 1.3, pieces_includes, Needs::gpu, [] { return against_one_piece(4); }},
    {"solve.pieces.64", "us", 1.5, pieces_includes, Needs::gpu,
     [] { return against_one_piece(64); }},
    {"solve.setup", "ms", 1.0,
     "Making, partitioning and assembling Poisson's equation on 256^3 points in one piece, once "
     "the pool has grown; against solving it to 1e-8",
     Needs::gpu, against_solving},
});

}  // namespace
}  // namespace bench
