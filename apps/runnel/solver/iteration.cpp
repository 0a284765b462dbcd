#include "solver/iteration.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "solver/kernels.hpp"

namespace runnel::command {
namespace {

/// A batch must outlast the host's look at the one before it, but up to two are wasted at the end.
/// It is even, so that each starts with the same arrays.
Index iterations_per_batch(Index rows) {
  constexpr Index rows_per_pair = 1 << 22;
  constexpr Index most_pairs = 8;
  return 2 * std::clamp<Index>(rows_per_pair / rows, 1, most_pairs);
}

}  // namespace

Iteration::Iteration(HaloPlan plan, const HaloGroup& group, const System& system,
                     const Ranks& ranks)
    : ranks_(ranks),
      weights_(system.scaling.weights),
      plan_(std::move(plan)),
      queue_(group.queue),
      rows_(group.owned_count),
      row_groups_(RowGroup::count(rows_)),
      points_(group.points.slice(0, rows_)),
      matrix_(system.matrix),
      b_(system.b),
      inverse_diagonal_(system.inverse_diagonal),
      x_(rows_, "x"),
      r_(rows_, "r"),
      q_(rows_, "q"),
      p_(group.local_count + matrix_.segments.count, "p"),
      p_owned_(p_.slice(0, rows_)),
      p_local_(p_.slice(0, group.local_count)),
      p_segments_(p_.slice(group.local_count, p_.size())),
      curvature_(1, "curvature"),
      progress_{Array<Progress>(1, "progress"), Array<Progress>(1, "progress")},
      snapshots_{Array<Progress>(1, "snapshot"), Array<Progress>(1, "snapshot")} {
  const auto greatest = [&](Index value) {
    return static_cast<Index>(ranks.fold(Ranks::Fold::greatest, static_cast<double>(value)));
  };
  if (greatest(rows_ > 0 ? -ranks.rank() : -ranks.size()) == -ranks.rank()) leading_call_ = 0;
  batch_ = iterations_per_batch(greatest(rows_));
}

template <class T, class Body>
void Iteration::sum(const Array<T>& total, Index calls, std::string_view name,
                    const Body& body) const {
  queue_.reduce_into(total, calls, T{}, Sum{}, body, {.name = name});
  ranks_.sum(queue_, total);
}

template <class Body>
double Iteration::sum_rows(std::string_view name, const Body& body) const {
  sum(curvature_, rows_, name, body);
  return curvature_.host_read()[0];
}

void Iteration::complete_direction() const {
  if (!plan_.pieces().empty()) plan_.update(p_local_);
  const SlicedRows& segments = matrix_.segments;
  if (segments.count == 0) return;
  const MultiplySegments body{segments.read(), p_local_.read(), p_segments_.overwrite()};
  queue_.parallel_for(segments.count, body, {.name = "multiply segments"});
}

void Iteration::iterate(const Goal& goal, const Array<Progress>& before,
                        const Array<Progress>& after) const {
  complete_direction();
  sum(curvature_, rows_, "multiply",
      Multiply{goal, before.read(), matrix_.rows.read(), p_.read(), q_.write()});
  sum(after, row_groups_, "descend",
      Descend{.goal = goal,
              .weights = weights_,
              .leader = {leading_call_},
              .before = before.read(),
              .curvature = curvature_.read(),
              .q = q_.read(),
              .inverse_diagonal = inverse_diagonal_.read(),
              .r = r_.write()});
  const Turn turn{.before = before.read(),
                  .after = after.read(),
                  .curvature = curvature_.read(),
                  .r = r_.read(),
                  .inverse_diagonal = inverse_diagonal_.read(),
                  .x = x_.write(),
                  .p = p_owned_.write()};
  queue_.parallel_for(row_groups_, turn, {.name = "turn"});
}

void Iteration::clear_solution() { queue_.fill(x_, 0.0); }

Progress Iteration::restart(Index iterations) {
  restarted_at_ = iterations;
  queue_.copy(p_owned_, x_);
  complete_direction();
  sum(progress_[0], rows_, "residual",
      Residual{.weights = weights_,
               .leader = {leading_call_},
               .iterations = iterations,
               .matrix = matrix_.rows.read(),
               .p = p_.read(),
               .b = b_.read(),
               .inverse_diagonal = inverse_diagonal_.read(),
               .r = r_.overwrite()});
  const FirstDirection body{r_.read(), inverse_diagonal_.read(), p_owned_.overwrite()};
  queue_.parallel_for(rows_, body, {.name = "first direction"});
  queue_.wait();
  return progress_[0].host_read()[0];
}

Progress Iteration::advance(const Goal& goal, const Observer& observe) {
  for (Index step = 0; step * batch_ < goal.iterations - restarted_at_; ++step) {
    replay_([&] {
      for (Index i = 0; i < batch_; ++i) iterate(goal, progress_[i % 2], progress_[1 - i % 2]);
      queue_.single(Snapshot{progress_[0].read(), snapshots_[step % 2].overwrite()},
                    {.name = "snapshot"});
    });
    if (step == 0) continue;
    const Progress seen = snapshots_[1 - step % 2].host_read()[0];
    if (observe) observe(seen);
    if (!goal.calls_for_more(seen)) break;
  }
  return progress_[0].host_read()[0];
}

double Iteration::solution_norm(double weight) const {
  return std::sqrt(sum_rows("norm of x", Square{x_.read(), weight}));
}

double Iteration::residual_norm(double weight) const {
  return std::sqrt(sum_rows("norm of r", Square{r_.read(), weight}));
}

bool Iteration::round_solution(int exponent) {
  return sum_rows("round x", RoundToRange{x_.write(), exponent}) > 0;
}

std::vector<double> Iteration::solution() const {
  struct Value {
    Index row;
    double x;
  };
  std::vector<Value> values;
  ranks_.together([&] {
    const auto points = points_.host_read();
    const auto x = x_.host_read();
    for (Index row = 0; row < rows_; ++row) values.push_back({points[row], x[row]});
  });
  values = ranks_.gather(std::move(values));
  std::vector<double> whole;
  ranks_.together([&] { whole.resize(values.size()); });
  for (const Value& value : values) whole[value.row] = value.x;
  return whole;
}

}  // namespace runnel::command
