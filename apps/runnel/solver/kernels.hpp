// The loop bodies of Jacobi-preconditioned conjugate gradients, with the textbook's names: x is the
// solution, r the residual, p the direction, and q the matrix times p. An iteration is Multiply,
// over the rows of all this rank's pieces, and then Descend and Turn, over groups of those rows.
#pragma once

#include <cfloat>
#include <cmath>

#include "runnel/view.hpp"
#include "solver/progress.hpp"
#include "solver/sliced_matrix.hpp"

namespace runnel::command {

/// The one call of a body, over all ranks, that puts the counts into a sum of Progress.
struct Leader {
  [[nodiscard]] RUNNEL_FN bool is(Index candidate) const { return candidate == call; }
  Index call;  ///< Negative on the other ranks.
};

/// A few rows that one call of a body handles, so that it reads the scalars and divides once for
/// them all, and has all their loads in flight together. Neighbouring calls have neighbouring rows.
struct RowGroup {
  static constexpr int size = 4;
  static constexpr int spacing = 32;

  static Index count(Index rows) {
    return (rows + size * spacing - 1) / (size * spacing) * spacing;
  }

  RUNNEL_FN RowGroup(Index group, Index rows)
      : first(group * size - (group & (spacing - 1)) * (size - 1)), left(rows - first) {}

  [[nodiscard]] RUNNEL_FN bool has(int j) const { return j * spacing < left; }
  [[nodiscard]] RUNNEL_FN Index row(int j) const { return first + j * spacing; }
  /// Zero beyond the last row.
  template <class T>
  [[nodiscard]] RUNNEL_FN double load(const View<T>& vector, int j) const {
    return has(j) ? vector[row(j)] : 0.0;
  }

  Index first, left;
};

struct MultiplySegments {
  RUNNEL_FN void operator()(Index segment) const { products[segment] = segments.times(segment, p); }

  SlicedRows::Reader segments;
  View<const double> p;
  View<double> products;
};

/// Sums to the curvature, p times q.
struct Multiply {
  RUNNEL_FN double operator()(Index row) const {
    if (!goal.calls_for_more(before[0])) return 0;
    const double direction = p[row];
    const double product = matrix.times(row, p);
    q[row] = product;
    return direction * product;
  }

  Goal goal;
  View<const Progress> before;
  SlicedRows::Reader matrix;
  View<const double> p;
  View<double> q;
};

/// Updates r, and sums to the next Progress.
struct Descend {
  RUNNEL_FN Progress operator()(Index group) const {
    const Progress now = before[0];
    const double pq = curvature[0];
    if (!goal.calls_for_more(now)) return leader.is(group) ? now : Progress{};
    const bool finite = -DBL_MAX <= pq && pq <= DBL_MAX;
    if (!finite || pq <= 0) {
      const Progress stop{.breakdown = finite ? Progress::indefinite : Progress::overflow};
      return leader.is(group) ? now + stop : Progress{};
    }

    const RowGroup rows(group, r.size());
    const double alpha = now.rz / pq;
    Progress next{.iterations = leader.is(group) ? now.iterations + 1 : 0};
    double new_r[RowGroup::size];
    for (int j = 0; j < RowGroup::size; ++j) {
      new_r[j] = rows.load(r, j) - alpha * rows.load(q, j);
      next.add_row(new_r[j], rows.load(inverse_diagonal, j), weights);
    }
    for (int j = 0; j < RowGroup::size; ++j) {
      if (rows.has(j)) r[rows.row(j)] = new_r[j];
    }
    return next;
  }

  Goal goal;
  Weights weights;
  Leader leader;
  View<const Progress> before;
  View<const double> curvature, q, inverse_diagonal;
  View<double> r;
};

/// Updates x and p. Doing x here rather than in Descend saves reading p twice.
struct Turn {
  RUNNEL_FN void operator()(Index group) const {
    if (after[0].iterations == before[0].iterations) return;
    const RowGroup rows(group, r.size());
    const double alpha = before[0].rz / curvature[0];
    const double beta = after[0].rz / before[0].rz;
    double new_x[RowGroup::size], new_p[RowGroup::size];
    for (int j = 0; j < RowGroup::size; ++j) {
      const double direction = rows.load(p, j);
      new_x[j] = rows.load(x, j) + alpha * direction;
      new_p[j] = rows.load(r, j) * rows.load(inverse_diagonal, j) + beta * direction;
    }
    for (int j = 0; j < RowGroup::size; ++j) {
      if (!rows.has(j)) return;
      x[rows.row(j)] = new_x[j];
      p[rows.row(j)] = new_p[j];
    }
  }

  View<const Progress> before, after;
  View<const double> curvature, r, inverse_diagonal;
  View<double> x, p;
};

/// Sets r to b minus the matrix times p, and sums to a Progress that starts from there.
struct Residual {
  RUNNEL_FN Progress operator()(Index row) const {
    const double new_r = b[row] - matrix.times(row, p);
    r[row] = new_r;
    Progress start{.iterations = leader.is(row) ? iterations : 0};
    start.add_row(new_r, inverse_diagonal[row], weights);
    return start;
  }

  Weights weights;
  Leader leader;
  Index iterations;
  SlicedRows::Reader matrix;
  View<const double> p, b, inverse_diagonal;
  View<double> r;
};

struct FirstDirection {
  RUNNEL_FN void operator()(Index row) const { p[row] = r[row] * inverse_diagonal[row]; }

  View<const double> r, inverse_diagonal;
  View<double> p;
};

/// Sums to the square of a weighted vector's norm.
struct Square {
  RUNNEL_FN double operator()(Index row) const {
    return (weight * values[row]) * (weight * values[row]);
  }

  View<const double> values;
  double weight;
};

/// Rounds x to what a double keeps of x times 2^exponent, and sums to how many rows that changed.
struct RoundToRange {
  RUNNEL_FN double operator()(Index row) const {
    const double exact = x[row];
    x[row] = ldexp(ldexp(exact, exponent), -exponent);
    return x[row] == exact ? 0 : 1;
  }

  View<double> x;
  int exponent;
};

struct Snapshot {
  RUNNEL_FN void operator()() const { to[0] = from[0]; }

  View<const Progress> from;
  View<Progress> to;
};

}  // namespace runnel::command
