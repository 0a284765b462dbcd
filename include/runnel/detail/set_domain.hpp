// The domain of a loop over an index space.
#pragma once

#include "runnel/config.hpp"
#include "runnel/detail/key_frame.hpp"
#include "runnel/detail/set_table.hpp"
#include "runnel/geometry.hpp"

namespace runnel::detail {

/// One set in a device's memory. Without entries it is all of its frame.
struct BoundSet {
  TableView table;
  Frame frame;
};

template <int N>
struct SetDomain {
  BoundSet set;

  RUNNEL_FN Point<N> operator()(Index rank) const {
    const auto number = static_cast<Count>(rank);
    return point(set.table.entries == nullptr ? number : set.table.select(number));
  }

  template <class Visit>
  RUNNEL_LOCAL void visit(Index begin, Index end, Visit body) const {
    auto rank = static_cast<Count>(begin);
    const auto past = static_cast<Count>(end);
    const TableView& table = set.table;
    if (table.entries == nullptr) {
      for (; rank < past; ++rank) body(point(rank));
      return;
    }
    Count entry = table.entry_of(rank);
    while (rank < past) {
      const Chunk chunk = table.chunk(entry);
      const Key base = table.first_key(entry);
      const Key from = chunk.select(rank - table.points_before(entry));
      chunk.each_run([&](Key first, Key last) {
        for (Key at = first < from ? from : first; at <= last && rank < past; ++at, ++rank) {
          body(point(base + at));
        }
      });
      ++entry;
    }
  }

 private:
  [[nodiscard]] RUNNEL_FN Point<N> point(Key key) const {
    if constexpr (N == 1) {
      return static_cast<Index>(static_cast<Key>(set.frame.origin[max_axes - 1]) + key);
    } else {
      return narrow<N>(set.frame.place(key));
    }
  }
};

}  // namespace runnel::detail
