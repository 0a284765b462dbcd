#include "source.hpp"

#include <algorithm>
#include <utility>

#include "bad_input.hpp"
#include "input/limits.hpp"
#include "input/row_values.hpp"
#include "pieces.hpp"

namespace runnel::command {

Source::Source(const Arguments& arguments, Method method, const Ranks& ranks)
    : arguments_(arguments), method_(method), ranks_(ranks) {
  if (arguments.file) {
    name = *arguments.file;
    read_file();
    Index own = 0;
    const RowSet counted = method == Method::metis ? own_rows() : rows_wanted();
    for (const RowSet::Run& run : counted.runs()) {
      own += problem.matrix.offsets[run.end] - problem.matrix.offsets[run.begin];
    }
    entries = static_cast<Index>(ranks.fold(Ranks::Fold::sum, static_cast<double>(own)));
    return;
  }
  ranks.together([&] {
    const Grid grid = parse_grid(*arguments.grid);
    name = grid.name;
    stencil_ = grid.stencil;
    learn_rows(grid.stencil.rows());
    entries = grid.stencil.entries_before(rows);
    grid.check_room_for(rows_wanted().size());
  });
}

void Source::learn_rows(Index count) {
  if (std::exchange(knows_rows_, true)) {
    if (count != rows) throw BadInput("{}: the file changed while it was being read", name);
    return;
  }
  rows = count;
  division.pieces = arguments_.pieces.value_or(ranks_.size());
  if (!arguments_.colors) return;
  auto colors = read_colors(*arguments_.colors, rows, arguments_.pieces.value_or(max_pieces));
  const Index used = colors.empty() ? 1 : std::ranges::max(colors) + 1;
  division = {arguments_.pieces.value_or(used), std::move(colors)};
}

RowSet Source::own_rows() const {
  return rows_of_rank(rows, division.pieces, division.colors, ranks_);
}

RowSet Source::rows_to_color() const {
  return method_ == Method::metis ? RowSet(0, rows) : rows_of_rank(rows, ranks_.size(), {}, ranks_);
}

RowSet Source::rows_wanted() const {
  return needs_colors() && division.colors.empty() ? rows_to_color() : own_rows();
}

void Source::read_file() {
  const bool solving = arguments_.verb == Verb::solve;
  const bool weighs_edges = method_ == Method::graph || method_ == Method::metis;
  const Need need = solving ? Need::values : weighs_edges ? Need::weights : Need::pattern;
  Share share{.has_both_triangles = problem.has_both_triangles};
  if (reads_share()) {
    share.readers = ranks_.size();
    share.choose = [&](Index count) {
      learn_rows(count);
      return rows_wanted();
    };
  }
  const auto read = [&] {
    problem = {};
    problem = read_problem(name, need, share);
    learn_rows(problem.matrix.rows());
  };
  ranks_.together(read);
  share.has_both_triangles =
      ranks_.fold(Ranks::Fold::greatest, problem.has_both_triangles ? 1 : 0) == 1;
  ranks_.together([&] {
    if (share.has_both_triangles && !problem.has_both_triangles) read();
    if (solving) check_solvable(problem);
  });
}

DeviceMatrix Source::graph_to_color() const {
  if (stencil_) return make_matrix(*stencil_, rows_to_color(), Queue(Device()), Entries::pattern);
  const Entries kind = problem.has_edge_weights ? Entries::values : Entries::pattern;
  if (!reads_share()) return copy_matrix(problem.matrix, kind);
  return copy_matrix(excerpt_of(problem.matrix, rows_to_color()), kind);
}

void Source::divide(std::vector<std::int32_t> colors) {
  division.colors = std::move(colors);
  if (!stencil_ && reads_share()) read_file();
}

DeviceMatrix Source::take_matrix(const Queue& queue) {
  const bool solving = arguments_.verb == Verb::solve;
  const Entries kind = solving ? Entries::values : Entries::pattern;
  if (stencil_) return make_matrix(*stencil_, own_rows(), queue, kind);
  if (solving) convert_graph(problem);
  SparseMatrix matrix = std::exchange(problem.matrix, {});
  if (ranks_.size() > 1) matrix = excerpt_of(matrix, own_rows());
  return copy_matrix(matrix, kind);
}

}  // namespace runnel::command
