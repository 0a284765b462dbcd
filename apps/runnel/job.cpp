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
  Index pieces;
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

Coloring read_coloring(const Arguments& arguments, Index rows) {
  if (!arguments.colors) return {arguments.pieces.value_or(1), {}};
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

Report run_job(const Arguments& arguments) {
  const bool solving = arguments.verb == Verb::solve;
  const Device device = choose_device(arguments);
  check_scratch(arguments, device);
  const std::optional<OutputFile> output = check_output(arguments);
  if (arguments.metis) require_metis();

  Phases phases;
  phases.begin("read");
  Problem problem =
      arguments.file ? read_problem(*arguments.file) : poisson_problem(*arguments.grid);
  const Index rows = problem.matrix.rows();
  Report report{problem.name, rows, problem.matrix.entries(), device};
  Coloring coloring = read_coloring(arguments, rows);
  std::vector<double> right_hand_side;
  if (solving) {
    right_hand_side = arguments.right_hand_side
                          ? read_right_hand_side(*arguments.right_hand_side, rows)
                          : std::vector<double>(rows, 1.0);
    check_solvable(problem);
  }

  // With one piece, or a piece for each row, METIS has nothing to choose.
  if (arguments.metis && 1 < coloring.pieces && coloring.pieces < rows) {
    phases.begin("color");
    coloring.colors = color_with_metis(problem, coloring.pieces);
  }

  phases.begin("start");
  const Queue queue(device, {.name = "command"});
  queue.wait();

  phases.begin("partition");
  if (solving) convert_graph(problem);
  const HaloPlan plan = plan_pieces(problem.matrix, coloring.pieces, coloring.colors, queue,
                                    make_scratch(arguments, device));
  if (arguments.scratch_bytes) report.scratch = plan.report();
  report.pieces = count_points(plan);

  if (solving) {
    phases.begin("assemble");
    Solver solver(plan, problem, std::move(right_hand_side));
    queue.wait();
    phases.begin("solve");
    report.outcome = iterate(solver, arguments, rows, phases);
    if (output) {
      phases.begin("write");
      write_vector(*output, solver.solution());
    }
  }
  report.phases = phases.finish();
  return report;
}

}  // namespace runnel::command
