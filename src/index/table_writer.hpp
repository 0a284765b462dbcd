#pragma once

#include <memory>
#include <vector>

#include "index/regions.hpp"
#include "index/table.hpp"

namespace runnel::detail {

/// Makes a table on the host, on one thread.
class TableWriter {
 public:
  /// Pieces must not decrease, and a piece's runs must be ascending and disjoint.
  void add(Count piece, Run run);
  /// The table has its directory.
  std::shared_ptr<Table> finish(const Frame& frame, Count pieces);

 private:
  void close_chunk();

  std::vector<Entry> entries_;
  std::vector<Word> payload_;
  Count points_ = 0;
  Count piece_ = 0;
  std::vector<Run> open_;  ///< The runs of the last chunk, which is not written yet.
};

}  // namespace runnel::detail
