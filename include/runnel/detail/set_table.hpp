// The compressed form of a list of sets. It holds no pointers, so the same bytes serve every
// device.
//
// Keys are cut into chunks of 65,536. A table is an entry for each chunk that a piece has points
// in, ordered by piece and then by chunk, a closing entry, and the entries' payloads in the same
// order.
#pragma once

#include <cstdint>

#include "runnel/config.hpp"
#include "runnel/detail/bits.hpp"
#include "runnel/detail/key_frame.hpp"

namespace runnel::detail {

using Count = std::uint64_t;
/// Payloads are copied as words and read as halves.
using Half [[gnu::may_alias]] = std::uint16_t;

inline constexpr unsigned chunk_bits = 16;
inline constexpr unsigned chunk_keys = 1U << chunk_bits;
inline constexpr unsigned chunk_words = chunk_keys / 64;
inline constexpr unsigned block_words = 4;
inline constexpr unsigned chunk_blocks = chunk_words / block_words;

enum class Encoding : std::uint16_t {
  offsets,  ///< A half for each point.
  runs,     ///< Two halves for each run: its first offset, and the points before it.
  bitmap,   ///< A bit for each key, then a half for each block: the points before it.
  full,     ///< Every key of one or more whole chunks; no payload.
};

struct Entry {
  Key chunk;
  Count rank;  ///< The points in all earlier entries, modulo 2^64.
  Count word;  ///< Where the payload begins.
  std::uint32_t piece;
  Encoding encoding;
  std::uint16_t runs;  ///< Zero unless the encoding is `runs`.
};

/// The points of one entry, as offsets from its first key.
struct Chunk {
  const Word* payload;
  Count points;
  Encoding encoding;
  unsigned runs;

  [[nodiscard]] RUNNEL_FN const Half* halves() const {
    return reinterpret_cast<const Half*>(payload);
  }
  [[nodiscard]] RUNNEL_FN unsigned run_first(unsigned run) const {
    return halves()[Count{2} * run];
  }
  [[nodiscard]] RUNNEL_FN unsigned before_run(unsigned run) const {
    return run < runs ? halves()[Count{2} * run + 1] : static_cast<unsigned>(points);
  }
  [[nodiscard]] RUNNEL_FN unsigned run_last(unsigned run) const {
    return run_first(run) + before_run(run + 1) - before_run(run) - 1;
  }
  [[nodiscard]] RUNNEL_FN unsigned before_block(unsigned block) const {
    return halves()[4 * chunk_words + block];
  }

  /// Segments are ascending runs that can be reached by number: each run if runs are stored, and
  /// otherwise each point.
  [[nodiscard]] RUNNEL_FN unsigned segments() const {
    if (encoding == Encoding::full) return 1;
    return encoding == Encoding::runs ? runs : static_cast<unsigned>(points);
  }

  /// The offset of the point with this rank.
  [[nodiscard]] RUNNEL_FN Key select(Count rank) const {
    unsigned hint = 0;
    return select(rank, hint);
  }
  /// Quicker for rising ranks. `hint` starts at 0, and keeps where the last search ended.
  [[nodiscard]] RUNNEL_FN Key select(Count rank, unsigned& hint) const {
    if (encoding == Encoding::full) return rank;
    if (encoding == Encoding::offsets) return halves()[rank];
    const bool in_runs = encoding == Encoding::runs;
    const Half* before = halves() + (in_runs ? 1 : 4 * chunk_words);
    const Count stride = in_runs ? 2 : 1;
    const unsigned end = in_runs ? runs : chunk_blocks;
    const auto precedes = [&](unsigned i) { return before[stride * i] <= rank; };
    hint = hint == 0 ? bisect(1U, end, precedes) : gallop(hint, end, precedes);
    if (in_runs) return run_first(hint - 1) + rank - before_run(hint - 1);
    const unsigned block = hint - 1;
    unsigned word = block * block_words;
    unsigned rest = static_cast<unsigned>(rank) - before_block(block);
    for (; rest >= count_bits(payload[word]); ++word) rest -= count_bits(payload[word]);
    return word * 64 + nth_bit(payload[word], rest);
  }

  /// The rank of the point at this offset, or -1 if there is none.
  [[nodiscard]] RUNNEL_FN Index rank(Key offset) const {
    if (encoding == Encoding::full) return offset < points ? static_cast<Index>(offset) : -1;
    if (offset >= chunk_keys) return -1;
    const auto at = static_cast<unsigned>(offset);
    if (encoding == Encoding::offsets) {
      const auto count = static_cast<unsigned>(points);
      const unsigned found = bisect(0U, count, [&](unsigned i) { return halves()[i] < at; });
      return found < count && halves()[found] == at ? Index{found} : -1;
    }
    if (encoding == Encoding::runs) {
      const unsigned past = bisect(0U, runs, [&](unsigned i) { return run_first(i) <= at; });
      if (past == 0 || at > run_last(past - 1)) return -1;
      return before_run(past - 1) + at - run_first(past - 1);
    }
    const unsigned word = at / 64;
    if (((payload[word] >> (at % 64)) & 1) == 0) return -1;
    unsigned before = before_block(word / block_words);
    for (unsigned i = word - word % block_words; i < word; ++i) before += count_bits(payload[i]);
    return before + count_bits(payload[word] & bits_below(at % 64));
  }

  /// Calls `visit(first, last)` for ascending runs of offsets, which may touch.
  template <class Visit>
  void each_run(const Visit& visit) const {
    if (encoding == Encoding::full) {
      visit(Key{0}, points - 1);
    } else if (encoding == Encoding::offsets) {
      for (Count i = 0; i < points; ++i) visit(Key{halves()[i]}, Key{halves()[i]});
    } else if (encoding == Encoding::runs) {
      for (unsigned run = 0; run < runs; ++run) visit(Key{run_first(run)}, Key{run_last(run)});
    } else {
      for (Key word = 0; word < chunk_words; ++word) {
        for (Word bits = payload[word]; bits != 0;) {
          const Word carried = bits + (bits & -bits);  // Clears the lowest run.
          const unsigned past = carried == 0 ? 64 : lowest_bit(carried);
          visit(word * 64 + lowest_bit(bits), word * 64 + past - 1);
          bits &= carried;
        }
      }
    }
  }
};

/// Consecutive entries of a table in one device's memory. The entry after them is readable too.
struct TableView {
  const Entry* entries = nullptr;
  const Word* payload = nullptr;
  Count size = 0;
  Count first_word = 0;   ///< The word that `payload` points to.
  Count first_piece = 0;  ///< The piece that this view calls 0.

  [[nodiscard]] RUNNEL_FN Count piece(Count entry) const {
    return entries[entry].piece - first_piece;
  }
  [[nodiscard]] RUNNEL_FN Key first_key(Count entry) const {
    return entries[entry].chunk << chunk_bits;
  }
  [[nodiscard]] RUNNEL_FN Count points_before(Count entry) const {
    return entries[entry].rank - entries[0].rank;
  }
  [[nodiscard]] RUNNEL_FN Chunk chunk(Count entry) const {
    const Entry& at = entries[entry];
    return {payload + (at.word - first_word), entries[entry + 1].rank - at.rank, at.encoding,
            at.runs};
  }
  /// The chunk after the last that an entry covers.
  [[nodiscard]] RUNNEL_FN Key end_chunk(Count entry) const {
    const Entry& at = entries[entry];
    if (at.encoding != Encoding::full) return at.chunk + 1;
    return at.chunk + ((entries[entry + 1].rank - at.rank) >> chunk_bits);
  }

  /// The entry that holds the point with this rank.
  [[nodiscard]] RUNNEL_FN Count entry_of(Count rank) const {
    return bisect(Count{1}, size, [&](Count i) { return points_before(i) <= rank; }) - 1;
  }
  [[nodiscard]] RUNNEL_FN Key select(Count rank) const {
    const Count entry = entry_of(rank);
    return first_key(entry) + chunk(entry).select(rank - points_before(entry));
  }
  /// In a view of one piece, the rank of a key, or -1 if the piece lacks it.
  [[nodiscard]] RUNNEL_FN Index rank(Key key) const {
    const Count past = bisect(Count{0}, size, [&](Count i) { return first_key(i) <= key; });
    if (past == 0) return -1;
    const Index inside = chunk(past - 1).rank(key - first_key(past - 1));
    return inside < 0 ? -1 : static_cast<Index>(points_before(past - 1)) + inside;
  }
};

}  // namespace runnel::detail
