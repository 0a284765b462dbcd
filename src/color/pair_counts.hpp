// Counts pairs of pieces, in memory that follows the number of distinct pairs.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "color/color_job.hpp"
#include "runnel/atomic.hpp"

namespace runnel::detail {

/// A hash table whose slots are a key and a count. Its last word says that it was too small.
struct PairTable {
  static constexpr int longest_search = 32;

  RUNNEL_FN void add(int first, int second, Word count) const {
    const Word key = (static_cast<Word>(first) << 32 | static_cast<Word>(second)) + 1;
    Word slot = key * 0x9e3779b97f4a7c15 >> (64 - bits);
    for (int tried = 0; tried < longest_search; ++tried) {
      Word* const pair = &words[static_cast<Index>(2 * slot)];
      Word seen = atomic_load(pair[0]);
      if (seen == 0) seen = atomic_compare_exchange(pair[0], 0, key);
      if (seen == 0 || seen == key) return void(atomic_add(pair[1], count));
      slot = (slot + tried + 1) & ((Word{1} << bits) - 1);
    }
    atomic_exchange(words[words.size() - 1], 1);
  }

  View<Word> words;
  Index bits;
};

template <class Visit>
struct VisitPairs {
  RUNNEL_FN void operator()(Index i) const { visit(i, table); }

  PairTable table;
  Visit visit;
};

using PairCounts = std::map<std::pair<int, int>, Index>;

/// Calls visit(i, table) for each i below `count`, perhaps more than once, and sums over all ranks.
template <class Visit>
PairCounts count_pairs(const ColorJob& job, Index count, const Visit& visit) {
  std::vector<Word> filled;
  job.peers.together([&] {
    Index bits = 8;
    while (Index{1} << bits < 16 * std::min(job.pieces, count)) ++bits;
    for (;; bits += 2) {
      const Index slots = Index{1} << bits;
      const Array<Word> table(2 * slots + 1, job.name);
      job.queue().parallel_for(count, VisitPairs<Visit>{{table.write(), bits}, visit},
                               job.launch());
      const auto words = table.host_read();
      if (words[2 * slots] != 0) continue;
      for (Index at = 0; at < 2 * slots; at += 2) {
        if (words[at] != 0) filled.insert(filled.end(), {words[at] - 1, words[at + 1]});
      }
      return;
    }
  });
  filled = job.peers.gather(std::move(filled));
  PairCounts counts;
  for (std::size_t at = 0; at < filled.size(); at += 2) {
    counts[{static_cast<int>(filled[at] >> 32), static_cast<int>(filled[at] & 0xffffffff)}] +=
        static_cast<Index>(filled[at + 1]);
  }
  return counts;
}

}  // namespace runnel::detail
