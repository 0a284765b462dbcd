#include "job.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "bad_input.hpp"
#include "input/limits.hpp"
#include "input/problem.hpp"
#include "input/row_values.hpp"
#include "metis.hpp"
#include "output/output_file.hpp"
#include "pieces.hpp"
#include "runnel/error.hpp"
#include "solver/solver.hpp"

namespace runnel::command {
namespace {

struct Coloring {
  Index pieces = 1;
  std::vector<std::int32_t> colors;  ///< None for equal blocks.
};

std::optional<OutputFile> check_output(const Arguments& arguments) {
  if (!arguments.output) return std::nullopt;
  for (const auto& input : {arguments.file, arguments.colors, arguments.right_hand_side}) {
    if (std::error_code absent;
        input && std::filesystem::equivalent(*input, *arguments.output, absent)) {
      throw BadInput("{}: this is an input too; name another output", *arguments.output);
    }
  }
  return OutputFile(*arguments.output);
}

Coloring read_coloring(const Arguments& arguments, Index rows, const Ranks& ranks) {
  if (!arguments.colors) return {arguments.pieces.value_or(ranks.size()), {}};
  auto colors = read_colors(*arguments.colors, rows, arguments.pieces.value_or(max_pieces));
  const Index used = colors.empty() ? 1 : std::ranges::max(colors) + 1;
  return {arguments.pieces.value_or(used), std::move(colors)};
}

void check_scratch(const Arguments& arguments, Device device) {
  if (static_cast<std::size_t>(arguments.scratch_bytes.value_or(0)) > device.memory_bytes()) {
    throw BadInput("--scratch: {} bytes is more than the {} that {} has", *arguments.scratch_bytes,
                   device.memory_bytes(), device.id());
  }
}

std::vector<Scratch> make_scratch(const Arguments& arguments, Device device) {
  if (!arguments.scratch_bytes) return {};
  return {{device, Array<std::byte>(*arguments.scratch_bytes, "scratch")}};
}

std::vector<PieceCounts> count_points(const HaloPlan& plan) {
  std::vector<PieceCounts> counts;
  for (const HaloPiece& piece : plan.pieces()) {
    counts.push_back({piece.owned_count, piece.local_count - piece.owned_count,
                      piece.shared.volume(), piece.boundary_rows.size()});
  }
  return counts;
}

/// What a rank knows of the input.
struct Input {
  Problem problem;
  Coloring coloring;
  std::vector<double> right_hand_side;  ///< At first none, unless a file gives one.
};

RowSet own_rows(const Input& input, Index rows, const Ranks& ranks) {
  return rows_of_rank(rows, input.coloring.pieces, input.coloring.colors, ranks);
}

Need need_of(const Arguments& arguments) {
  if (arguments.verb == Verb::solve) return Need::values;
  return arguments.metis ? Need::weights : Need::pattern;
}

Input read_input(const Arguments& arguments, const Ranks& ranks) {
  Input input;
  if (arguments.grid && !arguments.metis && ranks.size() > 1) {
    input.problem = poisson_problem(*arguments.grid, [&](Index rows) {
      input.coloring = read_coloring(arguments, rows, ranks);
      return own_rows(input, rows, ranks);
    });
  } else {
    input.problem = arguments.file ? read_problem(*arguments.file, need_of(arguments))
                                   : poisson_problem(*arguments.grid);
    input.coloring = read_coloring(arguments, input.problem.matrix.rows(), ranks);
  }
  if (arguments.right_hand_side) {
    input.right_hand_side =
        read_right_hand_side(*arguments.right_hand_side, input.problem.matrix.all_rows());
  }
  if (arguments.verb == Verb::solve) check_solvable(input.problem);
  return input;
}

/// Leaves the system that is to be solved, if one is, and of that only this rank's rows.
void narrow(Input& input, bool solving, const Ranks& ranks) {
  SparseMatrix& matrix = input.problem.matrix;
  std::vector<double>& b = input.right_hand_side;
  if (solving) convert_graph(input.problem);
  if (ranks.size() > 1 && !matrix.excerpt) {
    matrix = excerpt_of(matrix, own_rows(input, matrix.rows(), ranks));
  }
  if (solving && b.empty()) {
    b.assign(matrix.rows(), 1.0);
  } else if (solving && matrix.excerpt) {
    b = matrix.excerpt->rows.pick(b.data());
  }
}

Outcome iterate(Solver& solver, const Arguments& arguments, Index rows, Phases& phases) {
  const Index limit = arguments.max_iterations.value_or(std::max<Index>(1000, 10 * rows));
  return solver.solve(arguments.tolerance, limit, [&](Index iterations, double residual) {
    phases.note(fmt::format("iteration {}, residual {:.1e}", iterations, residual));
  });
}

}  // namespace

Device choose_device(const Arguments& arguments) {
  try {
    return arguments.device ? find_device(*arguments.device) : default_device();
  } catch (const Error& error) {
    throw BadInput("{}", error.what());
  }
}

Report run_job(const Arguments& arguments, const Ranks& ranks) {
  const bool solving = arguments.verb == Verb::solve;
  Device device;
  std::optional<OutputFile> output;
  ranks.together([&] {
    device = choose_device(arguments);
    check_scratch(arguments, device);
    if (ranks.rank() == 0) output = check_output(arguments);
    if (arguments.metis) require_metis();
  });

  Phases phases;
  phases.begin("read");
  Input input;
  ranks.together([&] { input = read_input(arguments, ranks); });
  Problem& problem = input.problem;
  Coloring& coloring = input.coloring;
  const Index rows = problem.matrix.all_rows();
  Report report{problem.name, rows, problem.matrix.all_entries(), device, ranks.size()};

  // With one piece, or a piece for each row, METIS has nothing to choose.
  if (arguments.metis && 1 < coloring.pieces && coloring.pieces < rows) {
    phases.begin("color");
    ranks.together([&] { coloring.colors = color_with_metis(problem, coloring.pieces); });
  }

  phases.begin("start");
  std::optional<Queue> queue;
  ranks.together([&] { queue.emplace(device, QueueOptions{.name = "command"}).wait(); });

  phases.begin("partition");
  ranks.together([&] { narrow(input, solving, ranks); });
  const HaloPlan plan = plan_pieces(problem.matrix, coloring.pieces, coloring.colors, *queue,
                                    make_scratch(arguments, device), ranks);
  ranks.together([&] {
    if (arguments.scratch_bytes) report.scratch = plan.report();
    report.pieces = count_points(plan);
  });
  report.pieces = ranks.gather(std::move(report.pieces));

  if (solving) {
    phases.begin("assemble");
    std::optional<Solver> solver;
    ranks.together([&] {
      solver.emplace(plan, problem, std::move(input.right_hand_side), ranks);
      queue->wait();
    });
    phases.begin("solve");
    ranks.together([&] { report.outcome = iterate(*solver, arguments, rows, phases); });
    if (arguments.output) {
      phases.begin("write");
      const std::vector<double> solution = solver->solution();
      ranks.together([&] {
        if (output) write_vector(*output, solution);
      });
    }
  }
  report.phases = phases.finish();
  return report;
}

}  // namespace runnel::command
