#include "job.hpp"

#include <algorithm>
#include <utility>

#include "bad_input.hpp"
#include "input/row_values.hpp"
#include "measures.hpp"
#include "methods.hpp"
#include "pieces.hpp"
#include "results.hpp"
#include "runnel/error.hpp"
#include "solver/solver.hpp"

namespace runnel::command {
namespace {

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

void measure(const Source& source, const DeviceMatrix& matrix, const HaloPlan& plan,
             const Queue& queue, const Ranks& ranks, Report& report) {
  Index cut_entries = 0;
  ranks.together([&] {
    for (const HaloPiece& piece : plan.pieces()) {
      report.pieces.push_back({piece.owned_count, piece.local_count - piece.owned_count,
                               piece.shared.volume(), piece.boundary_rows.size(),
                               std::ssize(piece.receives.neighbors)});
    }
    cut_entries = count_cut_entries(matrix, source.division, queue);
    report.imbalance = imbalance_of(source.division, source.rows, source.problem.row_weights);
  });
  report.pieces = ranks.gather(std::move(report.pieces));
  report.edge_cut = ranks.fold(Ranks::Fold::sum, static_cast<double>(cut_entries)) / 2;
}

/// For these rows, from the values of all if a file gave any.
Array<double> right_hand_side_of(const RowSet& rows, const std::vector<double>& given,
                                 const Queue& queue) {
  if (!given.empty()) return Array<double>(rows.pick(given.data()), "right-hand side");
  Array<double> ones(rows.size(), "right-hand side");
  queue.fill(ones, 1.0);
  return ones;
}

Outcome iterate(Solver& solver, const Arguments& arguments, Index rows, Phases& phases,
                History& history) {
  const Index limit = arguments.max_iterations.value_or(std::max<Index>(1000, 10 * rows));
  return solver.solve(arguments.tolerance, limit, [&](Index iterations, double residual) {
    phases.note(fmt::format("iteration {}, residual {:.1e}", iterations, residual));
    history.add(iterations, residual);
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
  Device device;
  ranks.together([&] {
    device = choose_device(arguments);
    check_scratch(arguments, device);
  });
  Results results(arguments, ranks);
  const Method method = choose_method(arguments, ranks);

  Phases phases(ranks.rank() == 0 ? stderr : nullptr);
  phases.begin("read");
  Source source(arguments, method, ranks);
  results.check_against(source);
  if (method == Method::coordinates && !source.problem.mesh) {
    throw BadInput("--method coordinates: only a mesh has coordinates, and {} is none",
                   source.name);
  }
  std::vector<double> given;
  ranks.together([&] {
    if (const auto& path = arguments.right_hand_side)
      given = read_right_hand_side(*path, source.rows);
  });
  Report report{source.name, source.rows,  source.entries,
                device,      ranks.size(), name_of_method(arguments, method, source, ranks)};

  phases.begin("start");
  std::optional<Queue> queue;
  ranks.together([&] { queue.emplace(device, QueueOptions{.name = "command"}).wait(); });

  if (source.needs_colors()) {
    phases.begin("color");
    source.divide(choose_colors(source, method, device, ranks));
  }

  phases.begin("partition");
  DeviceMatrix matrix;
  ranks.together([&] { matrix = source.take_matrix(*queue); });
  const HaloPlan plan = plan_pieces(matrix, source.division.pieces, source.division.colors, *queue,
                                    make_scratch(arguments, device), ranks);
  if (arguments.scratch_bytes) report.scratch = plan.report();
  measure(source, matrix, plan, *queue, ranks, report);
  if (arguments.plot) phases.begin("draw");
  results.draw_pieces(source, matrix, report);

  std::optional<Solver> solver;
  if (arguments.verb == Verb::solve) {
    phases.begin("assemble");
    ranks.together([&] {
      solver.emplace(plan, matrix,
                     right_hand_side_of(matrix.rows, std::exchange(given, {}), *queue), source.name,
                     ranks);
      matrix = {};
      queue->wait();
    });
    phases.begin("solve");
    ranks.together([&] {
      report.outcome = iterate(*solver, arguments, source.rows, phases, results.history);
    });
  }
  if (arguments.output || arguments.plot) {
    phases.begin("write");
    results.write(source, report,
                  solver && arguments.output ? solver->solution() : std::vector<double>());
  }
  report.phases = phases.finish();
  return report;
}

}  // namespace runnel::command
