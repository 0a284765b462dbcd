#pragma once

#include <array>
#include <functional>
#include <vector>

#include "ranks.hpp"
#include "runnel/halo.hpp"
#include "runnel/replay.hpp"
#include "solver/progress.hpp"
#include "solver/system.hpp"

namespace runnel::command {

/// Jacobi-preconditioned conjugate gradients on the pieces of a plan, starting from zero. Each
/// kernel covers all of this rank's pieces.
class Iteration {
 public:
  using Observer = std::function<void(const Progress&)>;

  /// The plan must have rows on some rank. `group` is its only one, or is empty if it has none
  /// here. `ranks` must outlive this.
  Iteration(HaloPlan plan, const HaloGroup& group, const System& system, const Ranks& ranks);

  void clear_solution();
  /// Computes the true residual, and makes it the start of a new sequence of directions.
  Progress restart(Index iterations);
  /// Goes on from the last restart. The device stops exactly at the goal. The host follows a batch
  /// of iterations behind, so that the device is never idle, and tells `observe` what it sees.
  Progress advance(const Goal& goal, const Observer& observe = {});
  /// The norms of x, and of the residual r, after multiplying them by `weight`.
  [[nodiscard]] double solution_norm(double weight) const;
  [[nodiscard]] double residual_norm(double weight) const;
  /// Rounds x so that multiplying it by 2^exponent is exact. A row for which that product overflows
  /// becomes infinite. Returns whether x changed on any rank.
  bool round_solution(int exponent);
  /// All of it on rank 0, and nothing elsewhere.
  [[nodiscard]] std::vector<double> solution() const;

 private:
  /// Sums `calls` calls of a body, and those of the other ranks, into `total`.
  template <class T, class Body>
  void sum(const Array<T>& total, Index calls, std::string_view name, const Body& body) const;
  /// Sums a body over all rows, and waits for the result.
  template <class Body>
  double sum_rows(std::string_view name, const Body& body) const;
  void complete_direction() const;
  void iterate(const Goal& goal, const Array<Progress>& before, const Array<Progress>& after) const;

  const Ranks& ranks_;
  Weights weights_;
  HaloPlan plan_;
  Queue queue_;
  Index rows_, row_groups_;
  Array<Index> points_;
  SlicedMatrix matrix_;
  Array<double> b_, inverse_diagonal_, x_, r_, q_;
  Array<double> p_;  ///< Owned rows, then ghosts, then the products of segments.
  Array<double> p_owned_, p_local_, p_segments_;
  Index leading_call_ = -1;  ///< For a Leader: 0 on the lowest rank that has rows.
  Index batch_ = 0;
  Index restarted_at_ = 0;

  Array<double> curvature_;  ///< Between batches, sum_rows() uses it too.
  /// An iteration reads one and writes the other. Between batches the first is current.
  std::array<Array<Progress>, 2> progress_;
  std::array<Array<Progress>, 2> snapshots_;
  Replay replay_;
};

}  // namespace runnel::command
