#include "solver/scaling.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace runnel::command {
namespace {

/// The exponent at which r times z starts. It is high because that product mostly falls: by the
/// whole size of a penalty on the diagonal, and then by the square of the tolerance.
constexpr int first_rz_exponent = 500;
/// The matrix's factor must itself be a normal double.
constexpr int widest_exponent = 1000;

/// The greatest of some exponents, which may lie beyond those of a double.
class Greatest {
 public:
  static constexpr int none = std::numeric_limits<int>::min();

  void add(int exponent) { value_ = std::max(value_, exponent); }
  [[nodiscard]] int on_all(const Ranks& ranks) const {
    return static_cast<int>(ranks.fold(Ranks::Fold::greatest, value_));
  }

 private:
  int value_ = none;
};

}  // namespace

std::optional<Scaling> choose_scaling(const std::vector<double>& diagonal,
                                      const std::vector<double>& b, const Ranks& ranks) {
  Greatest d, inverse_d, r, z, rz;
  for (std::size_t row = 0; row < b.size(); ++row) {
    const int of_d = std::ilogb(diagonal[row]);
    d.add(of_d);
    inverse_d.add(-of_d);
    if (b[row] == 0) continue;
    const int of_b = std::ilogb(b[row]);
    r.add(of_b);
    z.add(of_b - of_d);
    rz.add(2 * of_b - of_d);
  }
  const int r_exponent = r.on_all(ranks);
  if (r_exponent == Greatest::none) return std::nullopt;
  const int z_exponent = z.on_all(ranks);
  const int rz_exponent = rz.on_all(ranks);
  const int least_d = -inverse_d.on_all(ranks);
  const int greatest_d = d.on_all(ranks);

  const int of_matrix =
      std::clamp(-std::midpoint(least_d, greatest_d), -widest_exponent, widest_exponent);
  const int of_b = (first_rz_exponent - rz_exponent + of_matrix) / 2;
  return Scaling{of_matrix,
                 of_b,
                 {.r = std::ldexp(1.0, -r_exponent - of_b),
                  .z = std::ldexp(1.0, -z_exponent - of_b + of_matrix)}};
}

}  // namespace runnel::command
