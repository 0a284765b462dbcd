// The union of two lists of offsets, as a list: by one thread, and by a warp.
#pragma once

#include "partition/kernels/bitmaps.hpp"

namespace runnel::detail {

/// Writes the union of two lists of offsets, which has so many points. It works from both ends,
/// since each step has to wait for the one before it.
RUNNEL_FN inline void merge_offsets(const Chunk& left, const Chunk& right, unsigned points,
                                    Half* out) {
  // Given a comparison, the compiler would branch on it, and be wrong half the time.
  const auto at_most = [](Word x, Word y) { return (x - y - 1) >> 63; };
  const Half* a = left.halves();
  const Half* b = right.halves();
  const Half* a_end = a + left.points;
  const Half* b_end = b + right.points;
  Half* out_end = out + points;
  while (a_end - a > 1 && b_end - b > 1) {
    for (auto steps = lesser(a_end - a, b_end - b) / 2; steps > 0; --steps) {
      const unsigned a_low = *a, b_low = *b, a_high = a_end[-1], b_high = b_end[-1];
      *out++ = static_cast<std::uint16_t>(lesser(a_low, b_low));
      *--out_end = static_cast<std::uint16_t>(greater(a_high, b_high));
      a += at_most(a_low, b_low);
      b += at_most(b_low, a_low);
      a_end -= at_most(b_high, a_high);
      b_end -= at_most(a_high, b_high);
    }
  }
  while (out < out_end) {
    const unsigned a_low = a < a_end ? *a : chunk_keys;
    const unsigned b_low = b < b_end ? *b : chunk_keys;
    *out++ = static_cast<std::uint16_t>(lesser(a_low, b_low));
    a += at_most(a_low, b_low);
    b += at_most(b_low, a_low);
  }
}

/// The same for a warp whose bitmap holds the union. Each offset goes to its rank there, which
/// keeps all lanes busy, as a walk over the set bits does not.
template <class Team>
RUNNEL_FN void place_offsets(const Chunk& left, const Chunk& right, const Team& team, Half* out) {
  struct alignas(16) WordPair {
    Word low, high;
  };
  static_assert(block_words == 4 && Team::staged_halves >= chunk_words / 2);
  Half* const before_pair = team.staging();
  unsigned points_done = 0;
  for (unsigned block = team.lane(); block < chunk_blocks; block += Team::width) {
    const BitBlock own = BitBlock::of(team.bits(), block);
    unsigned round = 0;
    const unsigned before = points_done + team.sum_before(own.count(), round);
    points_done += round;
    before_pair[2 * block] = static_cast<std::uint16_t>(before);
    before_pair[2 * block + 1] =
        static_cast<std::uint16_t>(before + count_bits(own.words[0]) + count_bits(own.words[1]));
  }
  team.sync();
  // An offset that is in both lists is stored twice, in the same place.
  const auto place = [&](const Chunk& list) {
    const auto points = static_cast<unsigned>(list.points);
    for (unsigned i = team.lane(); i < points; i += Team::width) {
      const unsigned at = list.halves()[i];
      const WordPair pair = reinterpret_cast<const WordPair*>(team.bits())[at / 128];
      const bool is_high = at % 128 >= 64;
      const unsigned rank = before_pair[at / 128] + (is_high ? count_bits(pair.low) : 0) +
                            count_bits((is_high ? pair.high : pair.low) & bits_below(at % 64));
      out[rank] = static_cast<std::uint16_t>(at);
    }
  };
  place(left);
  team.sync();
  place(right);
}

}  // namespace runnel::detail
