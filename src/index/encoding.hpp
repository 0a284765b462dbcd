// Chooses the smallest encoding of a chunk, and writes it from the chunk's runs.
//
// A source of runs is called with a function, to which it passes the first and last offsets of
// ascending, disjoint runs that may touch.
#pragma once

#include <cstdint>

#include "runnel/detail/set_table.hpp"

namespace runnel::detail {

inline constexpr unsigned bitmap_words = chunk_words + chunk_blocks / 4;

/// What decides the encoding of a chunk.
struct Tally {
  std::uint32_t points = 0, runs = 0;

  [[nodiscard]] RUNNEL_FN Encoding encoding() const {
    if (points == chunk_keys) return Encoding::full;
    if (offset_words() <= run_words() && offset_words() <= bitmap_words) return Encoding::offsets;
    return run_words() <= bitmap_words ? Encoding::runs : Encoding::bitmap;
  }

  [[nodiscard]] RUNNEL_FN unsigned words() const {
    const Encoding chosen = encoding();
    if (chosen == Encoding::full) return 0;
    if (chosen == Encoding::bitmap) return bitmap_words;
    return chosen == Encoding::offsets ? offset_words() : run_words();
  }

  [[nodiscard]] RUNNEL_FN Entry entry(Count piece, Key chunk, Count rank, Count word) const {
    const Encoding chosen = encoding();
    return {chunk,  rank,
            word,   static_cast<std::uint32_t>(piece),
            chosen, static_cast<std::uint16_t>(chosen == Encoding::runs ? runs : 0)};
  }

  [[nodiscard]] RUNNEL_FN unsigned offset_words() const { return (points + 3) / 4; }
  [[nodiscard]] RUNNEL_FN unsigned run_words() const { return (runs + 1) / 2; }
};

/// The bits of word `word` that lie from offset `first` to `last`, which must meet it.
RUNNEL_FN inline Word bits_between(Key word, Key first, Key last) {
  const Word from = first / 64 == word ? ~bits_below(first % 64) : ~Word{0};
  return last / 64 == word ? from & (~Word{0} >> (63 - last % 64)) : from;
}

template <class Source>
RUNNEL_FN Tally tally_runs(const Source& source) {
  Tally tally;
  unsigned next = chunk_keys;
  source([&](unsigned first, unsigned last) {
    tally.points += last - first + 1;
    tally.runs += first != next ? 1 : 0;
    next = last + 1;
  });
  return tally;
}

/// Writes the encodings that are lists of halves: `offsets` and `runs`.
template <class Source>
RUNNEL_FN void encode_list(const Source& source, Tally tally, Word* payload) {
  payload[tally.words() - 1] = 0;  // The padding.
  auto* out = reinterpret_cast<Half*>(payload);
  const bool as_offsets = tally.encoding() == Encoding::offsets;
  unsigned next = chunk_keys;
  unsigned before = 0;
  source([&](unsigned first, unsigned last) {
    if (as_offsets) {
      for (unsigned at = first; at <= last; ++at) *out++ = static_cast<std::uint16_t>(at);
    } else if (first != next) {
      *out++ = static_cast<std::uint16_t>(first);
      *out++ = static_cast<std::uint16_t>(before);
    }
    before += last - first + 1;
    next = last + 1;
  });
}

}  // namespace runnel::detail
