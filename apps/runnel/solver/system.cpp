#include "solver/system.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <numeric>

#include "bisect.hpp"
#include "runnel/min_max.hpp"

namespace runnel::command {
namespace {

/// The exponent at which r times z starts. It is high because that product mostly falls: by the
/// whole size of a penalty on the diagonal, and then by the square of the tolerance.
constexpr int first_rz_exponent = 500;
/// The matrix's factor must itself be a normal double.
constexpr int widest_exponent = 1000;

/// The greatest exponents over some rows at the start of the iteration, where d is the diagonal.
/// They may lie beyond those of a double.
struct Exponents {
  static constexpr int none = INT_MIN;

  int d = none, inverse_d = none, r = none, z = none, rz = none;
};

struct GreaterExponents {
  RUNNEL_FN Exponents operator()(const Exponents& a, const Exponents& b) const {
    return {runnel::max(a.d, b.d), runnel::max(a.inverse_d, b.inverse_d), runnel::max(a.r, b.r),
            runnel::max(a.z, b.z), runnel::max(a.rz, b.rz)};
  }
};

/// Finds a row's diagonal entry and right-hand side, and gives their exponents.
struct GatherRow {
  RUNNEL_FN Exponents operator()(Index row) const {
    const Index place = places[row], point = points[row];
    const double d = values[last_where(offsets[place], offsets[place + 1],
                                       [&](Index entry) { return columns[entry] <= point; })];
    const double r = right_hand_side[place];
    diagonal[row] = d;
    b[row] = r;
    const int of_d = ilogb(d);
    if (r == 0) return {of_d, -of_d};
    const int of_r = ilogb(r);
    return {of_d, -of_d, of_r, of_r - of_d, 2 * of_r - of_d};
  }

  View<const Index> points, places, offsets;
  View<const std::int32_t> columns;
  View<const double> values, right_hand_side;
  View<double> diagonal, b;
};

/// Scales a row's right-hand side, and replaces its diagonal entry by the scaled one's inverse.
struct ScaleRow {
  RUNNEL_FN void operator()(Index row) const {
    diagonal[row] = 1 / (diagonal[row] * matrix_scale);
    b[row] = ldexp(b[row], b_exponent);
  }

  View<double> diagonal, b;
  double matrix_scale;
  int b_exponent;
};

std::optional<Scaling> choose_scaling(const Exponents& own, const Ranks& ranks) {
  const auto on_all = [&](int exponent) {
    return static_cast<int>(ranks.fold(Ranks::Fold::greatest, exponent));
  };
  const int r_exponent = on_all(own.r);
  if (r_exponent == Exponents::none) return std::nullopt;
  const int z_exponent = on_all(own.z);
  const int rz_exponent = on_all(own.rz);
  const int least_d = -on_all(own.inverse_d);
  const int greatest_d = on_all(own.d);

  const int of_matrix =
      std::clamp(-std::midpoint(least_d, greatest_d), -widest_exponent, widest_exponent);
  const int of_b = (first_rz_exponent - rz_exponent + of_matrix) / 2;
  return Scaling{of_matrix,
                 of_b,
                 {.r = std::ldexp(1.0, -r_exponent - of_b),
                  .z = std::ldexp(1.0, -z_exponent - of_b + of_matrix)}};
}

}  // namespace

std::optional<System> assemble_system(const HaloGroup& group, const DeviceMatrix& matrix,
                                      const Array<double>& right_hand_side, const Ranks& ranks) {
  const Index rows = group.owned_count;
  const Array<Index> points = group.points.slice(0, rows);
  const Array<Index> places = places_of_rows(matrix, points, group.queue);
  const Array<double> diagonal(rows, "inverse diagonal"), b(rows, "b");
  const GatherRow gather{.points = points.read(),
                         .places = places.read(),
                         .offsets = matrix.offsets.read(),
                         .columns = matrix.columns.read(),
                         .values = matrix.values.read(),
                         .right_hand_side = right_hand_side.read(),
                         .diagonal = diagonal.overwrite(),
                         .b = b.overwrite()};
  const Exponents exponents =
      group.queue.reduce(rows, Exponents{}, GreaterExponents{}, gather, {.name = "gather rows"})
          .get();
  const std::optional<Scaling> scaling = choose_scaling(exponents, ranks);
  if (!scaling) return std::nullopt;

  const double scale = std::ldexp(1.0, scaling->matrix_exponent);
  group.queue.parallel_for(rows, ScaleRow{diagonal.write(), b.write(), scale, scaling->b_exponent},
                           {.name = "scale rows"});
  return System{*scaling, slice_matrix(group, matrix, places, scale), diagonal, b};
}

}  // namespace runnel::command
