#pragma once

#include <optional>
#include <span>

#include "output/output_file.hpp"
#include "output/report.hpp"
#include "plot/history.hpp"
#include "source.hpp"

namespace runnel::command {

/// The files of --output and --plot, which rank 0 writes. Every call is collective.
class Results {
 public:
  /// Changes nothing. Throws BadInput if a file could not be written.
  Results(const Arguments& arguments, const Ranks& ranks);

  /// Throws BadInput if the output's format does not suit the input.
  void check_against(const Source& source) const;
  /// Draws the pieces while the matrix is still there, if a plot is wanted.
  void draw_pieces(const Source& source, const DeviceMatrix& matrix, const Report& report);
  /// `solution` is all of it on rank 0.
  void write(const Source& source, const Report& report, std::span<const double> solution) const;

  History history;

 private:
  [[nodiscard]] bool wants_vtk() const;

  const Arguments& arguments_;
  const Ranks& ranks_;
  std::optional<OutputFile> output_, plot_;
  Panel pieces_;
};

}  // namespace runnel::command
