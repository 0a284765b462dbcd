#include "input/row_values.hpp"

#include <cmath>

#include "input/matrix_market.hpp"
#include "input/words.hpp"

namespace runnel::command {
namespace {

std::vector<double> read_market_vector(TextFile& file, const MarketHeader& header, Index rows) {
  if (header.field != MarketField::real) file.refuse("a right-hand side must have real values");
  if (!(header.rows == rows && header.columns == 1) &&
      !(header.rows == 1 && header.columns == rows)) {
    file.refuse("the right-hand side is {} by {}, but the matrix needs {} by 1", header.rows,
                header.columns, rows);
  }
  std::vector<double> values(rows);
  for (const Entry& entry : read_market_entries(file, header)) {
    const Index row = entry.row + entry.column;
    values[row] += entry.value;
    if (!std::isfinite(values[row])) {
      throw BadInput("{}: the sum of the entries for row {} is not finite", file.path(), row + 1);
    }
  }
  return values;
}

/// Starts at the current line.
std::vector<double> read_plain_vector(TextFile& file, Index rows) {
  std::vector<double> values;
  values.reserve(rows);
  do {
    for (Words words(file); !words.at_end();) {
      values.push_back(words.real("value"));
      if (std::ssize(values) > rows) file.refuse("there are more values than the {} rows", rows);
    }
  } while (file.next_data_line());
  if (std::ssize(values) < rows) {
    file.refuse("the file ends after {} values, but there are {} rows", values.size(), rows);
  }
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
