#include "input/symmetry.hpp"

#include <algorithm>
#include <cmath>

#include "bad_input.hpp"

namespace runnel::command {
namespace {

/// One unit in the last place of a value that is written with six digits, and room to read it.
constexpr double written_precision = 1.01e-5;
/// What cancellation leaves of the terms of a sum, even one made in single precision.
constexpr double cancellation_noise = 1e-6;
/// How far the scale of an entry may exceed the lesser of its two diagonal entries. Without a
/// bound, a penalty of 1e30 on the diagonal would excuse anything in its row and column.
constexpr double widest_scale_ratio = 1e3;

/// The size of the terms that were summed into an entry. In a positive definite matrix they are
/// bounded by the geometric mean of the two diagonal entries, whatever the units of the unknowns.
double scale_of_terms(const SparseMatrix& matrix, const Entry& entry) {
  const double first = std::abs(matrix.diagonal(entry.row));
  const double second = std::abs(matrix.diagonal(entry.column));
  return std::min(std::sqrt(first) * std::sqrt(second),
                  widest_scale_ratio * std::min(first, second));
}

bool has_values_on_both_sides(const std::vector<Entry>& entries) {
  bool below = false, above = false;
  for (const Entry& entry : entries) {
    below |= entry.row > entry.column && entry.value != 0;
    above |= entry.row < entry.column && entry.value != 0;
  }
  return below && above;
}

/// Zeros do not count, since some programs fill the unused triangle with them.
std::optional<Entry> find_pair_stored_twice(const SparseMatrix& stored) {
  return find_entry(stored, [&](const Entry& entry) {
    return entry.row < entry.column && entry.value != 0 && stored.at(entry.column, entry.row) != 0;
  });
}

}  // namespace

std::optional<Entry> find_asymmetry(const SparseMatrix& matrix, Mirror mirror) {
  const double sign = mirror == Mirror::negated ? -1 : 1;
  return find_entry(matrix, [&](const Entry& entry) {
    const double image = sign * matrix.at(entry.column, entry.row);
    const double difference = std::abs(entry.value - image);
    return difference > written_precision * std::max(std::abs(entry.value), std::abs(image)) &&
           difference > cancellation_noise * scale_of_terms(matrix, entry);
  });
}

std::string describe_pair(const SparseMatrix& matrix, const Entry& entry) {
  return fmt::format("row {0}, column {1} holds {2}, but row {1}, column {0} holds {3}",
                     entry.row + 1, entry.column + 1, entry.value,
                     matrix.at(entry.column, entry.row));
}

SparseMatrix assemble_symmetric(Index rows, const std::vector<Entry>& entries, Mirror mirror,
                                bool& has_both, const std::string& path) {
  if (has_both || has_values_on_both_sides(entries)) {
    SparseMatrix stored = assemble(rows, entries, Mirror::none);
    const auto twice = find_pair_stored_twice(stored);
    has_both |= twice.has_value();
    if (has_both) {
      const auto odd = find_asymmetry(stored, mirror);
      if (!odd) return stored;
      throw BadInput(
          "{}: both triangles are stored{}, and they disagree with the banner's symmetry: {}; "
          "store one triangle only",
          path,
          twice ? fmt::format(", as at row {}, column {}", twice->row + 1, twice->column + 1) : "",
          describe_pair(stored, *odd));
    }
  }
  return assemble(rows, entries, mirror);
}

}  // namespace runnel::command
