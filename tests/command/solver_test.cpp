#include "solver/solver.hpp"

#include <cmath>
#include <numeric>
#include <random>

#include "command/reading.hpp"
#include "input/problem.hpp"
#include "pieces.hpp"
#include "solver/iteration.hpp"

namespace runnel::command {
namespace {

using Vector = std::vector<double>;

struct Solved : Outcome {
  Vector x;
};

Solved solve(const Problem& problem, const Vector& b, Index pieces, double tolerance = 1e-10,
             Index limit = 10'000, const std::vector<std::int32_t>& colors = {}) {
  const DeviceMatrix matrix = copy_matrix(problem.matrix);
  Solver solver(plan_pieces(matrix, pieces, colors, Queue()), matrix, Array<double>(b),
                problem.name);
  const Outcome outcome = solver.solve(tolerance, limit);
  return {outcome, solver.solution()};
}

Vector times(const SparseMatrix& matrix, const Vector& x) {
  Vector y(x.size());
  for (Index row = 0; row < matrix.rows(); ++row) {
    for (Index e = matrix.offsets[row]; e < matrix.offsets[row + 1]; ++e) {
      y[row] += matrix.values[e] * x[matrix.columns[e]];
    }
  }
  return y;
}

double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double residual(const Problem& problem, const Vector& b, const Vector& x) {
  Vector r = times(problem.matrix, x);
  for (std::size_t i = 0; i < r.size(); ++i) r[i] -= b[i];
  return std::sqrt(dot(r, r) / dot(b, b));
}

/// The textbook's method, serially.
Solved reference(const Problem& problem, const Vector& b, double tolerance, Index limit) {
  Solved solved{{}, Vector(b.size())};
  Vector r = b, z(b.size()), p(b.size());
  for (double old_rz = 1;
       solved.iterations < limit && dot(r, r) > tolerance * tolerance * dot(b, b);
       ++solved.iterations) {
    for (Index i = 0; i < std::ssize(b); ++i) z[i] = r[i] / problem.matrix.at(i, i);
    const double rz = dot(r, z);
    for (Index i = 0; i < std::ssize(b); ++i) p[i] = z[i] + rz / old_rz * p[i];
    const Vector q = times(problem.matrix, p);
    const double alpha = rz / dot(p, q);
    for (Index i = 0; i < std::ssize(b); ++i) {
      solved.x[i] += alpha * p[i];
      r[i] -= alpha * q[i];
    }
    old_rz = rz;
  }
  return solved;
}

Vector random_vector(Index size) {
  std::mt19937 random(7);
  Vector values(size);
  for (double& value : values) value = std::uniform_real_distribution(-1.0, 1.0)(random);
  return values;
}

Problem symmetric(Index rows, const std::vector<Entry>& lower) {
  return {.name = "matrix", .matrix = assemble(rows, lower, Mirror::equal)};
}

TEST(Solver, StopsAtTheSameIterationAsTheTextbookForAnyNumberOfPieces) {
  const Problem problem = poisson_problem("9x8x7");
  const Vector b = random_vector(problem.matrix.rows());
  const Solved expected = reference(problem, b, 1e-8, 1000);
  for (const Index pieces : {1, 2, 7}) {
    const Solved solved = solve(problem, b, pieces, 1e-8);
    EXPECT_TRUE(solved.converged);
    EXPECT_EQ(solved.iterations, expected.iterations) << pieces;
    EXPECT_NEAR(solved.residual, residual(problem, b, solved.x), 1e-14);
  }
}

TEST(Solver, IterationsSubmittedBeyondTheLimitChangeNothing) {
  const Problem problem = poisson_problem("20x20");
  const Vector b = random_vector(400);
  for (const Index limit : {0, 1, 2, 5, 16, 17}) {
    const Solved solved = solve(problem, b, 2, 1e-10, limit);
    const Solved expected = reference(problem, b, 1e-10, limit);
    EXPECT_FALSE(solved.converged || solved.stalled);
    EXPECT_EQ(solved.iterations, limit);
    for (Index i = 0; i < 400; ++i) ASSERT_NEAR(solved.x[i], expected.x[i], 1e-12) << limit;
  }
}

TEST(Solver, CopesWithScatteredAndEmptyPieces) {
  const Problem problem = poisson_problem("5x2");
  const Vector b = random_vector(10);
  EXPECT_LE(residual(problem, b, solve(problem, b, 25).x), 1e-10);
  const std::vector<std::int32_t> colors = {3, 1, 3, 1, 4, 4, 1, 3, 1, 4};
  EXPECT_LE(residual(problem, b, solve(problem, b, 6, 1e-10, 100, colors).x), 1e-10);
}

TEST(Solver, MultipliesRowsOfAnyLengthCorrectly) {
  constexpr std::int32_t rows = 1500;
  std::vector<Entry> edges;
  for (std::int32_t row = 1; row < rows; ++row) {
    edges.push_back({row, 0, 1.0 + row % 3});
    if (row % 40 == 0) edges.push_back({row, 701, 2});
    if (row % 2 == 0) edges.push_back({row, rows - 1, 0.5});
  }
  const Problem problem{.matrix = shifted_laplacian(symmetric(rows, edges).matrix)};
  const Vector b = random_vector(rows);
  for (const Index pieces : {1, 3}) {
    EXPECT_LE(residual(problem, b, solve(problem, b, pieces).x), 1.01e-10);
  }
}

TEST(Solver, AZeroRightHandSideNeedsNoIteration) {
  const Solved solved = solve(poisson_problem("4"), Vector(4), 2);
  EXPECT_TRUE(solved.converged);
  EXPECT_EQ(solved.iterations, 0);
  EXPECT_EQ(solved.x, Vector(4));
  EXPECT_TRUE(solve(Problem{}, {}, 3).converged);
}

TEST(Solver, AnExactSolutionIsNotMistakenForABreakdown) {
  const Solved solved = solve(symmetric(2, {{0, 0, 2}, {1, 1, 4}}), {1, 1}, 1, 0);
  EXPECT_TRUE(solved.converged);
  EXPECT_EQ(solved.iterations, 1);
  EXPECT_EQ(solved.x, (Vector{0.5, 0.25}));
}

TEST(Solver, TheUnitsOfTheSystemDoNotMatter) {
  for (const double unit : {1e-200, 1e200}) {
    const Problem problem = symmetric(2, {{0, 0, 2 * unit}, {1, 0, -unit}, {1, 1, 2 * unit}});
    const Solved solved = solve(problem, {0, 3 * unit}, 1);
    EXPECT_NEAR(solved.x[0], 1, 1e-12);
    EXPECT_NEAR(solved.x[1], 2, 1e-12);
    EXPECT_THROW(solve(problem, {0, 1 / unit}, 1), std::range_error);
  }
}

/// A string of unit springs whose ends are held at 0.3 and 0.7 by penalties.
std::pair<Problem, Vector> held_string(std::int32_t rows, double penalty) {
  std::vector<Entry> lower = {{0, 0, penalty}};
  for (std::int32_t row = 1; row < rows; ++row) {
    lower.push_back({row, row - 1, -1});
    lower.push_back({row, row, row == rows - 1 ? penalty : 2});
  }
  Vector b(rows);
  b.front() = 0.3 * penalty;
  b.back() = 0.7 * penalty;
  return {symmetric(rows, lower), b};
}

TEST(Solver, PenaltiesDoNotHideTheOtherRows) {
  for (const double penalty : {1e10, 1e30, 1e100, 1e300}) {
    const auto [problem, b] = held_string(41, penalty);
    for (const Index pieces : {1, 3}) {
      const Solved solved = solve(problem, b, pieces, 1e-8, 1000);
      EXPECT_TRUE(solved.converged) << penalty;
      for (int row = 0; row <= 40; ++row)
        ASSERT_NEAR(solved.x[row], 0.3 + 0.01 * row, 1e-6) << penalty;
    }
    const Solved early = solve(problem, b, 1, 1e-8, 3);
    EXPECT_LE(early.residual, 1e-8);
    EXPECT_GT(early.scaled_residual, 1e-2);
    EXPECT_FALSE(early.converged);
  }
}

TEST(Solver, TheScaledResidualNeedNotFallBelowTheRoundingOfX) {
  // Here x is 1e11 times b / d.
  const Problem problem =
      symmetric(3, {{0, 0, 3}, {1, 0, -1e-12}, {1, 1, 3e-24}, {2, 1, -1e-24}, {2, 2, 7e-24}});
  const Solved solved = solve(problem, {1, 0, 0}, 1, 1e-8);
  EXPECT_TRUE(solved.converged);
  EXPECT_NEAR(solved.x[0], 20.0 / 53, 1e-8);
  EXPECT_NEAR(solved.x[1] / 1e12, 7.0 / 53, 1e-8);
  EXPECT_NEAR(solved.x[2] / 1e12, 1.0 / 53, 1e-8);
}

TEST(Solver, UnknownsInVeryDifferentUnitsAreAllRight) {
  Problem problem = poisson_problem("20x20");
  SparseMatrix& matrix = problem.matrix;
  const Vector exponents = random_vector(400);
  for (Index row = 0; row < 400; ++row) {
    for (Index e = matrix.offsets[row]; e < matrix.offsets[row + 1]; ++e) {
      matrix.values[e] *= std::pow(1e4, exponents[row] + exponents[matrix.columns[e]]);
    }
  }
  const Solved solved = solve(problem, times(matrix, Vector(400, 1)), 2, 1e-8);
  EXPECT_TRUE(solved.converged);
  for (const double value : solved.x) ASSERT_NEAR(value, 1, 1e-5);
}

TEST(Solver, TheResidualIsThatOfAMatrixWithItsRoundingErrors) {
  Problem problem = poisson_problem("15x15");
  const Vector noise = random_vector(problem.matrix.entries());
  for (Index e = 0; e < std::ssize(noise); ++e) problem.matrix.values[e] *= 1 + 4e-6 * noise[e];
  check_solvable(problem);
  const Vector b = random_vector(225);
  const Solved solved = solve(problem, b, 3);
  EXPECT_TRUE(solved.converged);
  EXPECT_NEAR(solved.residual, residual(problem, b, solved.x), 1e-14);
}

TEST(Solver, AResidualWhoseSquareUnderflowsIsNotZero) {
  const Problem problem = symmetric(2, {{0, 0, 1}, {1, 0, 1e-180}, {1, 1, 1}});
  const Solved solved = solve(problem, {1, 0}, 1, 1e-200);
  EXPECT_FALSE(solved.converged);
  EXPECT_NEAR(solved.residual / 1e-180, 1, 1e-12);
}

TEST(Solver, ASolutionIsRefusedIfUnderflowSpoilsItsResidual) {
  const Problem problem = symmetric(2, {{0, 0, 1}, {1, 1, 1e290}});
  EXPECT_THROW(solve(problem, {1e-50, 1e-50}, 2), std::range_error);
  const Solved harmless = solve(problem, {1, 1e-50}, 2);
  EXPECT_TRUE(harmless.converged);
  EXPECT_EQ(harmless.x, (Vector{1, 0}));
}

TEST(Solver, OverflowIsNotMistakenForAnotherFailure) {
  for (const double coupling : {1e300, -1e300}) {
    const Problem problem = symmetric(2, {{0, 0, 1}, {1, 0, coupling}, {1, 1, 1}});
    EXPECT_THROW(solve(problem, {1, 1}, 1), std::overflow_error);
  }
}

TEST(Solver, GivesUpOnAToleranceBelowRoundingAndReportsTheTrueResidual) {
  const Solved solved = solve(poisson_problem("12x12"), random_vector(144), 2, 1e-30);
  EXPECT_FALSE(solved.converged);
  EXPECT_TRUE(solved.stalled);
  EXPECT_GT(solved.residual, 1e-18);
  EXPECT_LT(solved.residual, 1e-14);
}

TEST(Solver, RefusesAMatrixThatTurnsOutIndefinite) {
  const Problem problem = symmetric(2, {{0, 0, 1}, {1, 0, 2}, {1, 1, 1}});
  for (const Index pieces : {1, 3}) {
    EXPECT_TRUE(mentions(refusal([&] {
                           solve(problem, {1, 0}, pieces);
                         }),
                         "matrix: the matrix is not positive definite, as iteration 2 showed"));
  }
}

TEST(Solver, ManyPiecesTakeOneMoreLaunchThanOneAndGiveTheSameIterate) {
  const DeviceMatrix matrix = copy_matrix(poisson_problem("8x8x8").matrix);
  const Array<double> b(random_vector(512));
  constexpr Index iterations = 16;
  const auto run = [&](Index pieces) {
    const Queue queue;
    const Solver solver(plan_pieces(matrix, pieces, {}, queue), matrix, b, "cube");
    Iteration& iteration = *solver.iteration();
    iteration.restart(0);
    const std::uint64_t before = queue.device().counters().launches;
    EXPECT_EQ(iteration.advance({0, iterations}).iterations, iterations);
    const std::uint64_t launches = queue.device().counters().launches - before;
    return std::pair(launches / iterations, solver.solution());
  };
  const auto [launches, x] = run(1);
  EXPECT_EQ(launches, 3U);
  for (const Index pieces : {4, 64}) EXPECT_EQ(run(pieces), std::pair(launches + 1, x)) << pieces;
}

template <class T>
std::vector<T> elements_of(const Array<T>& array) {
  const auto values = array.host_read();
  return {values.begin(), values.end()};
}

/// A grid's matrix, from the coordinates of each pair of points.
SparseMatrix grid_by_brute_force(int axes, int nx, int ny, int nz) {
  std::vector<Entry> entries;
  for (int i = 0; i < nx * ny * nz; ++i) {
    for (int j = 0; j < nx * ny * nz; ++j) {
      const int distance = std::abs(i % nx - j % nx) + std::abs(i / nx % ny - j / nx % ny) +
                           std::abs(i / nx / ny - j / nx / ny);
      if (distance <= 1) entries.push_back({i, j, distance == 0 ? 2.0 * axes : -1.0});
    }
  }
  return assemble(Index{nx} * ny * nz, entries, Mirror::none);
}

TEST(DeviceMatrix, HasTheChosenRowsOfAGrid) {
  const Queue queue;
  for (const auto& [text, whole] : {std::pair("1", grid_by_brute_force(1, 1, 1, 1)),
                                    std::pair("1x7", grid_by_brute_force(2, 1, 7, 1)),
                                    std::pair("4x1x2", grid_by_brute_force(3, 4, 1, 2)),
                                    std::pair("3x4x5", grid_by_brute_force(3, 3, 4, 5))}) {
    RowSet scattered;
    for (Index row = 1; row + 2 < whole.rows(); row += 5) scattered.add(row, row + 2);
    for (const RowSet& rows : {RowSet(0, whole.rows()), scattered, RowSet()}) {
      const SparseMatrix expected = excerpt_of(whole, rows);
      for (const Entries entries : {Entries::values, Entries::pattern}) {
        const DeviceMatrix made = make_matrix(parse_grid(text).stencil, rows, queue, entries);
        EXPECT_EQ(elements_of(made.offsets), expected.offsets) << text;
        EXPECT_EQ(elements_of(made.columns), expected.columns) << text;
        EXPECT_EQ(elements_of(made.values), entries == Entries::values ? expected.values : Vector())
            << text;
      }
    }
  }
}

TEST(Solver, AGridIsMadePartitionedAndAssembledWithoutCrossingToTheHost) {
  const Queue queue;
  if (queue.device().kind() == DeviceKind::host) GTEST_SKIP() << "nothing crosses on the host";
  const Stencil stencil = parse_grid("4x4x1000").stencil;
  for (const Index pieces : {1, 4}) {
    const DeviceCounters before = queue.device().counters();
    const DeviceMatrix matrix = make_matrix(stencil, RowSet(0, stencil.rows()), queue);
    const Array<double> b(stencil.rows());
    queue.fill(b, 1.0);
    Solver solver(plan_pieces(matrix, pieces, {}, queue), matrix, b, "grid");
    EXPECT_EQ(solver.solve(1e-8, 1).iterations, 1);
    const DeviceCounters after = queue.device().counters();
    const std::uint64_t bytes = after.bytes_copied_in - before.bytes_copied_in +
                                after.bytes_copied_out - before.bytes_copied_out;
    EXPECT_LT(bytes, static_cast<std::uint64_t>(stencil.rows())) << "a byte for each row";
  }
}

TEST(Solver, ItsIterationsAreReplayed) {
  const Device device = default_device();
  if (device.kind() == DeviceKind::host) GTEST_SKIP() << "the host has no graphs";
  const DeviceCounters before = device.counters();
  const Solved solved = solve(poisson_problem("400"), random_vector(400), 2);
  const DeviceCounters after = device.counters();
  EXPECT_GT(after.replayed_launches - before.replayed_launches, 3U * solved.iterations);
  EXPECT_EQ(after.device_wide_waits, before.device_wide_waits);
}

}  // namespace
}  // namespace runnel::command
