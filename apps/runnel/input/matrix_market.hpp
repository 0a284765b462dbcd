// Reads the Matrix Market format. Every failure is a BadInput.
#pragma once

#include <optional>
#include <vector>

#include "input/share.hpp"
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
std::optional<MarketHeader> read_market_header(TextFile& file, int readers = 1);

struct MarketEntries {
  std::vector<Entry> list;
  bool underflowed = false;  ///< A value was too small for a double, and was read as zero.
};

/// The rest of the file, indexed from 0. Of a complex value only the real part is kept. The values
/// are ones if the file is a pattern or they are not needed, and then any number will do.
MarketEntries read_market_entries(TextFile& file, const MarketHeader& header, bool values_needed,
                                  const EntryFilter& filter = {});

}  // namespace runnel::command
