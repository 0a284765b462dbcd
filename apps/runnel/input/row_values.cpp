#include "input/row_values.hpp"

#include <algorithm>
#include <cmath>

#include "input/matrix_market.hpp"
#include "input/words.hpp"

namespace runnel::command {
namespace {

/// A value that was read as zero is lost in rounding only beside one that a double holds in full.
void check_underflow(const TextFile& file, const std::vector<double>& values) {
  if (std::ranges::any_of(values, [](double value) { return std::isnormal(value); })) return;
  throw BadInput("{}: the values underflow a double, which holds down to 2.2e-308; scale them up",
                 file.path());
}

std::vector<double> read_market_vector(TextFile& file, const MarketHeader& header, Index rows) {
  if (header.field != MarketField::real) file.refuse("a right-hand side must have real values");
  if (!(header.rows == rows && header.columns == 1) &&
      !(header.rows == 1 && header.columns == rows)) {
    file.refuse("the right-hand side is {} by {}, but the matrix needs {} by 1", header.rows,
                header.columns, rows);
  }
  std::vector<double> values(rows);
  const MarketEntries entries = read_market_entries(file, header, /*values_needed=*/true);
  for (const Entry& entry : entries.list) {
    const Index row = entry.row + entry.column;
    values[row] += entry.value;
    if (!std::isfinite(values[row])) {
      throw BadInput("{}: the sum of the entries for row {} overflows a double", file.path(),
                     row + 1);
    }
  }
  if (entries.underflowed) check_underflow(file, values);
  return values;
}

/// Starts at the current line.
std::vector<double> read_plain_vector(TextFile& file, Index rows) {
  std::vector<double> values;
  values.reserve(rows);
  bool underflowed = false;
  do {
    for (Words words(file); !words.at_end();) {
      values.push_back(words.real("value"));
      underflowed |= words.underflowed();
      if (std::ssize(values) > rows) file.refuse("there are more values than the {} rows", rows);
    }
  } while (file.next_data_line());
  if (std::ssize(values) < rows) {
    file.refuse("the file ends after {} values, but there are {} rows", values.size(), rows);
  }
  if (underflowed) check_underflow(file, values);
  return values;
}

}  // namespace

std::vector<std::int32_t> read_colors(const std::string& path, Index rows, Index pieces) {
  TextFile file(path);
  std::vector<std::int32_t> colors;
  colors.reserve(rows);
  while (file.next_data_line()) {
    if (std::ssize(colors) == rows) {
      file.refuse("there are more piece numbers than the {} rows", rows);
    }
    Words words(file);
    colors.push_back(static_cast<std::int32_t>(words.integer("piece number", 0, pieces - 1)));
    words.finish("piece number");
  }
  if (std::ssize(colors) < rows) {
    file.refuse("the file ends after {} piece numbers, but there are {} rows", colors.size(), rows);
  }
  return colors;
}

std::vector<double> read_right_hand_side(const std::string& path, Index rows) {
  TextFile file(path);
  const auto header = read_market_header(file);
  return header ? read_market_vector(file, *header, rows) : read_plain_vector(file, rows);
}

}  // namespace runnel::command
