// Reads the Matrix Market format. Every failure is a BadInput.
#pragma once

#include <optional>
#include <vector>

#include "input/sparse_matrix.hpp"
#include "input/text_file.hpp"

namespace runnel::command {

enum class MarketField { real, complex, pattern };

struct MarketHeader {
  bool dense = false;
  MarketField field = MarketField::real;
  Mirror mirror = Mirror::none;
  Index rows = 0, columns = 0;
  Index stored = 0;  ///< The number of entries that the file lists.
};

/// Moves a newly opened file to its first line of data. If a banner came before, that is the size
/// line; if not, there is no header.
std::optional<MarketHeader> read_market_header(TextFile& file);

/// The rest of the file, indexed from 0. A pattern's values are ones, and of a complex value only
/// the real part is kept.
std::vector<Entry> read_market_entries(TextFile& file, const MarketHeader& header);

}  // namespace runnel::command
