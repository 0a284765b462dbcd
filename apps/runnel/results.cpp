#include "results.hpp"

#include <strings.h>

#include <filesystem>

#include "bad_input.hpp"
#include "output/colors_file.hpp"
#include "plot/matrix_panel.hpp"
#include "plot/mesh_panel.hpp"

namespace runnel::command {
namespace {

bool has_extension(const std::string& path, const char* extension) {
  return strcasecmp(std::filesystem::path(path).extension().c_str(), extension) == 0;
}

std::optional<OutputFile> check_output(const std::optional<std::string>& path,
                                       const Arguments& arguments) {
  if (!path) return std::nullopt;
  for (const auto& input : {arguments.file, arguments.colors, arguments.right_hand_side}) {
    if (std::error_code absent; input && std::filesystem::equivalent(*input, *path, absent)) {
      throw BadInput("{}: this is an input too; name another output", *path);
    }
  }
  return OutputFile(*path);
}

Panel draw_matrix(std::span<const std::int32_t> colors, Index pieces, const DeviceMatrix& matrix,
                  const Ranks& ranks) {
  MatrixPicture picture(colors, pieces);
  {
    const auto offsets = matrix.offsets.host_read();
    const auto columns = matrix.columns.host_read();
    for (const RowSet::Run& run : matrix.rows.runs()) {
      for (Index row = run.begin, place = run.first_place; row < run.end; ++row, ++place) {
        for (Index e = offsets[place]; e < offsets[place + 1]; ++e) picture.add(row, columns[e]);
      }
    }
  }
  const Array<double> counts(picture.counts());
  ranks.sum(Queue(Device()), counts);
  const auto sums = counts.host_read();
  picture.counts().assign(sums.begin(), sums.end());
  return picture.draw();
}

}  // namespace

Results::Results(const Arguments& arguments, const Ranks& ranks)
    : arguments_(arguments), ranks_(ranks) {
  ranks.together([&] {
    if (ranks.rank() != 0) return;
    output_ = check_output(arguments.output, arguments);
    plot_ = check_output(arguments.plot, arguments);
    if (output_ && plot_ && is_same_place(*arguments.output, *arguments.plot)) {
      throw BadInput("--plot {}: the plot would overwrite the output", *arguments.plot);
    }
    if (output_ && arguments.verb == Verb::partition && has_extension(*arguments.output, ".vtu")) {
      throw BadInput("--output {}: a mesh is written in VTK's legacy format; end the name in .vtk",
                     *arguments.output);
    }
    for (const char* other : {".png", ".pdf", ".jpg"}) {
      if (!plot_ || !has_extension(*arguments.plot, other)) continue;
      throw BadInput("--plot {}: a plot is written as SVG; end the name in .svg", *arguments.plot);
    }
  });
}

bool Results::wants_vtk() const {
  return arguments_.verb == Verb::partition && arguments_.output &&
         has_extension(*arguments_.output, ".vtk");
}

void Results::check_against(const Source& source) const {
  if (!wants_vtk() || source.problem.mesh) return;
  throw BadInput("--output {}: only a mesh can be written as VTK, and {} is none",
                 *arguments_.output, source.name);
}

void Results::draw_pieces(const Source& source, const DeviceMatrix& matrix, const Report& report) {
  if (!arguments_.plot) return;
  ranks_.together([&] {
    const std::vector<std::int32_t> colors = source.division.listed(source.rows);
    const auto& mesh = source.problem.mesh;
    const std::optional<Panel> plane = mesh ? draw_mesh(*mesh, colors) : std::nullopt;
    const Index pieces = source.division.pieces;
    pieces_ = plane ? *plane : draw_matrix(colors, pieces, matrix, ranks_);
    pieces_.caption = fmt::format("{} piece{} by {}: edge cut {}{}, imbalance {:.3f}", pieces,
                                  pieces == 1 ? "" : "s", report.method, report.edge_cut,
                                  plane ? "" : " (in red)", report.imbalance);
  });
}

void Results::write(const Source& source, const Report& report,
                    std::span<const double> solution) const {
  ranks_.together([&] {
    if (output_ && report.outcome) {
      write_vector(*output_, solution);
    } else if (output_) {
      const std::vector<std::int32_t> colors = source.division.listed(source.rows);
      wants_vtk() ? write_vtk(*output_, *source.problem.mesh, colors)
                  : write_colors(*output_, colors);
    }
    if (!plot_) return;
    std::vector<Panel> panels = {pieces_};
    if (const auto& outcome = report.outcome) {
      panels.push_back(history.draw(outcome->iterations, outcome->residual, arguments_.tolerance));
    }
    const std::string title = fmt::format("{}: {} {}", on_one_line(source.name), source.rows,
                                          source.problem.mesh ? "cells" : "rows");
    plot_->write([&](std::FILE* out) { fmt::print(out, "{}", as_svg(title, panels)); });
  });
}

}  // namespace runnel::command
