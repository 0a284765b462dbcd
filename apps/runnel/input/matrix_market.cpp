#include "input/matrix_market.hpp"

#include <algorithm>
#include <limits>
#include <string>

#include "input/large_vector.hpp"
#include "input/limits.hpp"
#include "input/words.hpp"

namespace runnel::command {
namespace {

MarketField parse_field(const TextFile& file, const std::string& word) {
  if (word == "real" || word == "double" || word == "integer" || word == "unsigned-integer") {
    return MarketField::real;
  }
  if (word == "complex") return MarketField::complex;
  if (word == "pattern") return MarketField::pattern;
  file.refuse("the field must be real, integer, complex or pattern, not '{:.40}'", word);
}

Mirror parse_symmetry(const TextFile& file, const std::string& word) {
  if (word == "general") return Mirror::none;
  if (word == "symmetric" || word == "hermitian") return Mirror::equal;
  if (word == "skew-symmetric") return Mirror::negated;
  file.refuse("the symmetry must be general, symmetric, skew-symmetric or hermitian, not '{:.40}'",
              word);
}

/// Nothing if the current line is only a comment or is blank.
std::optional<MarketHeader> parse_banner(const TextFile& file) {
  const std::string_view line = file.line();
  Words words(file, line.substr(std::min(line.find_first_not_of("% \t"), line.size())));
  if (words.lower_case_word() != "matrixmarket") return std::nullopt;
  if (const std::string object = words.lower_case_word(); object != "matrix") {
    if (line.find("%%") == line.npos) return std::nullopt;
    file.refuse("the object must be a matrix, not '{:.40}'", object);
  }

  MarketHeader header;
  const std::string format = words.lower_case_word();
  if (format != "coordinate" && format != "array") {
    file.refuse("the format must be coordinate or array, not '{:.40}'", format);
  }
  header.dense = format == "array";
  header.field = parse_field(file, words.lower_case_word());
  header.mirror = parse_symmetry(file, words.lower_case_word());
  if (header.dense && header.field == MarketField::pattern) {
    file.refuse("a pattern must be in coordinate format");
  }
  return header;
}

void check_memory(const TextFile& file, const MarketHeader& header, Index listed) {
  const auto rows = static_cast<double>(header.rows);
  const auto stored = static_cast<double>(listed);
  const double mirrored = header.mirror == Mirror::none ? 0 : std::max(stored - rows, 0.0);
  if (const auto why = why_too_large(rows, stored + mirrored, stored)) file.refuse("{}", *why);
}

void parse_sizes(const TextFile& file, MarketHeader& header, int readers) {
  Words words(file);
  header.rows = words.integer("number of rows", 0, max_rows);
  header.columns = words.integer("number of columns", 0, max_rows);
  if (header.mirror != Mirror::none && header.rows != header.columns) {
    file.refuse("a symmetric matrix must be square, but this has {} rows and {} columns",
                header.rows, header.columns);
  }
  if (!header.dense) {
    header.stored = words.integer("number of entries", 0, std::numeric_limits<Index>::max());
  } else if (header.mirror == Mirror::none) {
    header.stored = header.rows * header.columns;
  } else {
    header.stored = header.rows * (header.rows + (header.mirror == Mirror::equal ? 1 : -1)) / 2;
  }
  words.finish(header.dense ? "number of columns" : "number of entries");

  const auto stored = static_cast<double>(header.stored);
  const double shortest_line = header.dense ? 2 : 4;
  if (stored * shortest_line > file.most_bytes()) {
    file.refuse("the size line promises {} entries, more than the file can hold", header.stored);
  }
  // A dense file's zeros take no memory, so its other entries are checked as they come.
  check_memory(file, header, header.dense ? 0 : header.stored / readers);
}

struct Value {
  double kept = 1;
  bool is_zero = false;
};

Value read_value(Words& words, MarketField field, bool needed) {
  Value value;
  if (field != MarketField::pattern) {
    const auto number = [&](const char* what) {
      return needed ? words.real(what) : words.any_real(what);
    };
    const double real = number("value");
    const double imaginary = field == MarketField::complex ? number("imaginary part") : 0;
    value = {needed ? real : 1, real == 0 && imaginary == 0};
  }
  words.finish(field == MarketField::pattern ? "column" : "value");
  return value;
}

Words next_entry(TextFile& file, const MarketHeader& header, Index done) {
  if (!file.next_data_line()) {
    file.refuse("the file ends after {} of the {} entries that the size line promises", done,
                header.stored);
  }
  return Words(file);
}

MarketEntries read_coordinates(TextFile& file, const MarketHeader& header, bool values_needed,
                               const EntryFilter& filter) {
  MarketEntries entries;
  reserve_large(entries.list, filter.part_of(header.stored));
  for (Index done = 0; done < header.stored; ++done) {
    Words words = next_entry(file, header, done);
    const auto row = static_cast<std::int32_t>(words.integer("row", 1, header.rows) - 1);
    const auto column = static_cast<std::int32_t>(words.integer("column", 1, header.columns) - 1);
    const double value = read_value(words, header.field, values_needed).kept;
    if (values_needed && header.mirror == Mirror::negated && row == column && value != 0) {
      file.refuse("a skew-symmetric matrix has only zeros on its diagonal");
    }
    if (filter.keeps(row, column)) entries.list.push_back({row, column, value});
    entries.underflowed |= words.underflowed();
  }
  return entries;
}

MarketEntries read_array(TextFile& file, const MarketHeader& header, bool values_needed,
                         const EntryFilter& filter) {
  constexpr std::size_t entries_between_checks = 1 << 18;
  MarketEntries entries;
  Index done = 0;
  for (std::int32_t column = 0; done < header.stored; ++column) {
    std::int32_t row = header.mirror == Mirror::none ? 0 : column;
    if (header.mirror == Mirror::negated) ++row;
    for (; row < header.rows; ++row) {
      Words words = next_entry(file, header, done++);
      const Value value = read_value(words, header.field, values_needed);
      entries.underflowed |= words.underflowed();
      if (value.is_zero || !filter.keeps(row, column)) continue;
      entries.list.push_back({row, column, value.kept});
      if (entries.list.size() % entries_between_checks == 0)
        check_memory(file, header, std::ssize(entries.list));
    }
  }
  return entries;
}

}  // namespace

std::optional<MarketHeader> read_market_header(TextFile& file, int readers) {
  std::optional<MarketHeader> header;
  while (file.next_line()) {
    if (!Words(file).at_end()) {
      if (header) parse_sizes(file, *header, readers);
      return header;
    }
    if (!header) header = parse_banner(file);
  }
  file.refuse("the file ends before {}", header ? "the size line" : "any data");
}

MarketEntries read_market_entries(TextFile& file, const MarketHeader& header, bool values_needed,
                                  const EntryFilter& filter) {
  auto entries = header.dense ? read_array(file, header, values_needed, filter)
                              : read_coordinates(file, header, values_needed, filter);
  if (file.next_data_line()) {
    const bool one_triangle = header.dense && header.mirror != Mirror::none;
    file.refuse("there are more entries than the {} that the size line promises{}", header.stored,
                one_triangle ? "; if both triangles are stored, the banner must say general" : "");
  }
  return entries;
}

}  // namespace runnel::command
