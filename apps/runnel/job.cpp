#include "job.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "bad_input.hpp"
#include "input/grid.hpp"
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
  std::string name;
  Index rows = 0, entries = 0;
  std::optional<Stencil> stencil;  ///< If the device is to make the matrix.
  Problem problem;                 ///< Otherwise.
  Coloring coloring;
  std::vector<double> right_hand_side;  ///< None, unless a file gives one.
};

RowSet own_rows(const Input& input, const Ranks& ranks) {
  return rows_of_rank(input.rows, input.coloring.pieces, input.coloring.colors, ranks);
}

Need need_of(const Arguments& arguments) {
  if (arguments.verb == Verb::solve) return Need::values;
  return arguments.metis ? Need::weights : Need::pattern;
}

Input read_input(const Arguments& arguments, const Ranks& ranks) {
  Input input;
  if (arguments.grid && !arguments.metis) {
    const Grid grid = parse_grid(*arguments.grid);
    input.name = grid.name;
    input.rows = grid.stencil.rows();
    input.entries = grid.stencil.entries_before(input.rows);
    input.stencil = grid.stencil;
    input.coloring = read_coloring(arguments, input.rows, ranks);
    grid.check_room_for(own_rows(input, ranks).size());
  } else {
    input.problem = arguments.file ? read_problem(*arguments.file, need_of(arguments))
                                   : poisson_problem(*arguments.grid);
    input.name = input.problem.name;
    input.rows = input.problem.matrix.rows();
    input.entries = input.problem.matrix.entries();
    input.coloring = read_coloring(arguments, input.rows, ranks);
  }
  if (arguments.right_hand_side) {
    input.right_hand_side = read_right_hand_side(*arguments.right_hand_side, input.rows);
  }
  if (arguments.verb == Verb::solve && !input.stencil) check_solvable(input.problem);
  return input;
}

/// This rank's rows of the system that is to be solved, or else of the pattern. The input loses its
/// own matrix.
DeviceMatrix take_matrix(Input& input, bool solving, const Queue& queue, const Ranks& ranks) {
  const Entries entries = solving ? Entries::values : Entries::pattern;
  if (input.stencil) return make_matrix(*input.stencil, own_rows(input, ranks), queue, entries);
  Problem problem = std::exchange(input.problem, {});
  if (solving) convert_graph(problem);
  if (ranks.size() > 1) problem.matrix = excerpt_of(problem.matrix, own_rows(input, ranks));
  return copy_matrix(problem.matrix, entries);
}

/// For these rows. The input loses its own.
Array<double> take_right_hand_side(Input& input, const RowSet& rows, const Queue& queue) {
  const std::vector<double> given = std::exchange(input.right_hand_side, {});
  if (!given.empty()) return Array<double>(rows.pick(given.data()), "right-hand side");
  Array<double> ones(rows.size(), "right-hand side");
  queue.fill(ones, 1.0);
  return ones;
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
  Coloring& coloring = input.coloring;
  const Index rows = input.rows;
  Report report{input.name, rows, input.entries, device, ranks.size()};

  // With one piece, or a piece for each row, METIS has nothing to choose.
  if (arguments.metis && 1 < coloring.pieces && coloring.pieces < rows) {
    phases.begin("color");
    ranks.together([&] { coloring.colors = color_with_metis(input.problem, coloring.pieces); });
  }

  phases.begin("start");
  std::optional<Queue> queue;
  ranks.together([&] { queue.emplace(device, QueueOptions{.name = "command"}).wait(); });

  phases.begin("partition");
  DeviceMatrix matrix;
  ranks.together([&] { matrix = take_matrix(input, solving, *queue, ranks); });
  const HaloPlan plan = plan_pieces(matrix, coloring.pieces, coloring.colors, *queue,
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
      solver.emplace(plan, matrix, take_right_hand_side(input, matrix.rows, *queue), input.name,
                     ranks);
      matrix = {};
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
