#include "solver/iteration.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "solver/kernels.hpp"

namespace runnel::command {
namespace {

Array<double> gather(std::span<const double> values, const Array<Index>& places,
                     std::string_view name) {
  std::vector<double> gathered;
  gathered.reserve(places.size());
  for (const Index place : places.host_read()) gathered.push_back(values[place]);
  return Array<double>(gathered, name);
}

/// A batch must outlast the host's look at the one before it, but up to two are wasted at the end.
/// It is even, so that each starts with the same arrays.
Index iterations_per_batch(Index rows, Index pieces) {
  constexpr Index rows_per_pair = 1 << 22;
  constexpr Index most_pairs = 8;
  return 2 * std::max<Index>(std::min(rows_per_pair / rows, most_pairs / pieces), 1);
}

}  // namespace

Iteration::Iteration(HaloPlan plan, const GlobalValues& matrix,
                     std::span<const double> inverse_diagonal,
                     std::span<const double> right_hand_side, Weights weights, const Ranks& ranks)
    : ranks_(ranks),
      weights_(weights),
      plan_(std::move(plan)),
      queue_(plan_.pieces().empty() ? Queue(Device()) : plan_.pieces().front().queue),
      directions_(plan_.pieces().size()),
      curvature_(1, "curvature"),
      progress_{Array<Progress>(1, "progress"), Array<Progress>(1, "progress")},
      snapshots_{Array<Progress>(1, "snapshot"), Array<Progress>(1, "snapshot")} {
  Index rows = 0;
  for (const HaloPiece& part : plan_.pieces()) {
    if (part.owned_count == 0) continue;
    Piece& piece = pieces_.emplace_back();
    piece.rows = part.owned_count;
    piece.groups = RowGroup::count(piece.rows);
    piece.points = part.points.slice(0, piece.rows);
    const Array<Index> places = places_of_rows(part, matrix);
    piece.matrix = slice_matrix(part, matrix, places);
    piece.b = gather(right_hand_side, places, "b");
    piece.inverse_diagonal = gather(inverse_diagonal, places, "inverse diagonal");
    piece.x = Array<double>(piece.rows, "x");
    piece.r = Array<double>(piece.rows, "r");
    piece.q = Array<double>(piece.rows, "q");
    piece.p = Array<double>(part.local_count + piece.matrix.segments.count, "p");
    piece.p_owned = piece.p.slice(0, piece.rows);
    piece.p_local = piece.p.slice(0, part.local_count);
    piece.p_segments = piece.p.slice(part.local_count, piece.p.size());
    directions_[part.id - plan_.pieces().front().id] = piece.p_local;
    rows += piece.rows;
  }
  curvature_terms_ = Array<double>(std::ssize(pieces_), "curvature by piece");
  progress_terms_ = Array<Progress>(std::ssize(pieces_), "progress by piece");

  const auto greatest = [&](Index value) {
    return static_cast<Index>(ranks.fold(Ranks::Fold::greatest, static_cast<double>(value)));
  };
  leads_ = greatest(rows > 0 ? -ranks.rank() : -ranks.size()) == -ranks.rank();
  const Index most_rows = greatest(rows);
  batch_ = iterations_per_batch(most_rows, greatest(std::ssize(pieces_)));
}

template <class T, class MakeBody>
void Iteration::sum(const Array<T>& total, const Array<T>& terms, Index Piece::*calls,
                    std::string_view name, const MakeBody& make_body) const {
  const Index count = std::ssize(pieces_);
  for (Index k = 0; k < count; ++k) {
    queue_.reduce_into(count == 1 ? total : terms.slice(k, k + 1), pieces_[k].*calls, T{}, Sum{},
                       make_body(pieces_[k], Leader{leads_ && k == 0 ? 0 : -1}), {.name = name});
  }
  if (count != 1) {
    queue_.reduce_into(total, count, T{}, Sum{}, Element<T>{terms.read()}, {.name = "sum pieces"});
  }
  ranks_.sum(queue_, total);
}

template <class MakeBody>
double Iteration::sum_rows(std::string_view name, const MakeBody& make_body) const {
  sum(curvature_, curvature_terms_, &Piece::rows, name,
      [&](const Piece& piece, Leader) { return make_body(piece); });
  return curvature_.host_read()[0];
}

void Iteration::complete_direction() const {
  plan_.update(directions_);
  for (const Piece& piece : pieces_) {
    const SlicedRows& segments = piece.matrix.segments;
    if (segments.count == 0) continue;
    const MultiplySegments body{segments.read(), piece.p_local.read(),
                                piece.p_segments.overwrite()};
    queue_.parallel_for(segments.count, body, {.name = "multiply segments"});
  }
}

void Iteration::iterate(const Goal& goal, const Array<Progress>& before,
                        const Array<Progress>& after) const {
  complete_direction();
  sum(curvature_, curvature_terms_, &Piece::rows, "multiply", [&](const Piece& piece, Leader) {
    return Multiply{goal, before.read(), piece.matrix.rows.read(), piece.p.read(), piece.q.write()};
  });
  sum(after, progress_terms_, &Piece::groups, "descend", [&](const Piece& piece, Leader leader) {
    return Descend{.goal = goal,
                   .weights = weights_,
                   .leader = leader,
                   .before = before.read(),
                   .curvature = curvature_.read(),
                   .q = piece.q.read(),
                   .inverse_diagonal = piece.inverse_diagonal.read(),
                   .r = piece.r.write()};
  });
  for (const Piece& piece : pieces_) {
    const Turn turn{.before = before.read(),
                    .after = after.read(),
                    .curvature = curvature_.read(),
                    .r = piece.r.read(),
                    .inverse_diagonal = piece.inverse_diagonal.read(),
                    .x = piece.x.write(),
                    .p = piece.p_owned.write()};
    queue_.parallel_for(piece.groups, turn, {.name = "turn"});
  }
}

void Iteration::clear_solution() {
  for (const Piece& piece : pieces_) queue_.fill(piece.x, 0.0);
}

Progress Iteration::restart(Index iterations) {
  restarted_at_ = iterations;
  for (const Piece& piece : pieces_) queue_.copy(piece.p_owned, piece.x);
  complete_direction();
  sum(progress_[0], progress_terms_, &Piece::rows, "residual",
      [&](const Piece& piece, Leader leader) {
        return Residual{.weights = weights_,
                        .leader = leader,
                        .iterations = iterations,
                        .matrix = piece.matrix.rows.read(),
                        .p = piece.p.read(),
                        .b = piece.b.read(),
                        .inverse_diagonal = piece.inverse_diagonal.read(),
                        .r = piece.r.overwrite()};
      });
  for (const Piece& piece : pieces_) {
    const FirstDirection body{piece.r.read(), piece.inverse_diagonal.read(),
                              piece.p_owned.overwrite()};
    queue_.parallel_for(piece.rows, body, {.name = "first direction"});
  }
  queue_.wait();
  return progress_[0].host_read()[0];
}

Progress Iteration::advance(const Goal& goal, const Observer& observe) {
  for (Index step = 0; step * batch_ < goal.iterations - restarted_at_; ++step) {
    const auto submit = [&] {
      for (Index i = 0; i < batch_; ++i) iterate(goal, progress_[i % 2], progress_[1 - i % 2]);
      queue_.single(Snapshot{progress_[0].read(), snapshots_[step % 2].overwrite()},
                    {.name = "snapshot"});
    };
    // Messages break a batch into runs of kernels that are too short to gain from a graph.
    ranks_.size() == 1 ? replay_(submit) : submit();
    if (step == 0) continue;
    const Progress seen = snapshots_[1 - step % 2].host_read()[0];
    if (observe) observe(seen);
    if (!goal.calls_for_more(seen)) break;
  }
  return progress_[0].host_read()[0];
}

double Iteration::solution_norm(double weight) const {
  return std::sqrt(sum_rows("norm of x", [&](const Piece& piece) {
    return Square{piece.x.read(), weight};
  }));
}

double Iteration::residual_norm(double weight) const {
  return std::sqrt(sum_rows("norm of r", [&](const Piece& piece) {
    return Square{piece.r.read(), weight};
  }));
}

bool Iteration::round_solution(int exponent) {
  return sum_rows("round x", [&](const Piece& piece) {
           return RoundToRange{piece.x.write(), exponent};
         }) > 0;
}

std::vector<double> Iteration::solution() const {
  struct Value {
    Index row;
    double x;
  };
  std::vector<Value> values;
  ranks_.together([&] {
    for (const Piece& piece : pieces_) {
      const auto points = piece.points.host_read();
      const auto x = piece.x.host_read();
      for (Index row = 0; row < piece.rows; ++row) values.push_back({points[row], x[row]});
    }
  });
  values = ranks_.gather(std::move(values));
  std::vector<double> whole;
  ranks_.together([&] { whole.resize(values.size()); });
  for (const Value& value : values) whole[value.row] = value.x;
  return whole;
}

}  // namespace runnel::command
