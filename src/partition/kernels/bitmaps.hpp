// What a team does with the bitmap of one chunk: draws in it, measures it and encodes it.
#pragma once

#include <cstdint>

#include "index/encoding.hpp"
#include "partition/kernels/team.hpp"

namespace runnel::detail {

template <class Team>
RUNNEL_FN void clear_bitmap(const Team& team) {
  RUNNEL_UNROLL
  for (unsigned word = 0; word < chunk_words; word += Team::width) {
    team.bits()[word + team.lane()] = 0;
  }
  team.sync();
}

/// Sets or clears a range of offsets that no other lane is given.
template <class Team>
RUNNEL_FN void paint_range(const Team& team, unsigned first, unsigned last, bool value) {
  const auto edge = [&](unsigned word) {
    const Word mask = bits_between(word, first, last);
    value ? team.set_bits(word, mask) : team.clear_bits(word, mask);
  };
  edge(first / 64);
  if (first / 64 == last / 64) return;
  for (unsigned word = first / 64 + 1; word < last / 64; ++word) {
    team.bits()[word] = value ? ~Word{0} : 0;
  }
  edge(last / 64);
}

/// The words that a lane takes in one round. A bitmap is aligned so that they load together.
struct alignas(16) BitBlock {
  Word words[block_words];

  RUNNEL_FN static BitBlock of(const Word* bits, unsigned block) {
    return reinterpret_cast<const BitBlock*>(bits)[block];
  }

  [[nodiscard]] RUNNEL_FN unsigned count() const {
    unsigned sum = 0;
    for (const Word word : words) sum += count_bits(word);
    return sum;
  }

  /// The bits that begin runs, if this is that block of `bits`.
  [[nodiscard]] RUNNEL_FN BitBlock run_starts(const Word* bits, unsigned block) const {
    BitBlock starts = *this;
    Word previous = block == 0 ? 0 : bits[block * block_words - 1];
    for (unsigned i = 0; i < block_words; previous = words[i++]) {
      starts.words[i] &= ~(words[i] << 1 | previous >> 63);
    }
    return starts;
  }
};

/// This lane's share of the tally.
template <class Team>
RUNNEL_FN Tally tally_bitmap(const Word* bits, const Team& team) {
  if constexpr (Team::width == 1) {
    // In this form the compiler can count several words at once.
    Count points = count_bits(bits[0]);
    Count runs = count_bits(bits[0] & ~(bits[0] << 1));
    for (Count word = 1; word < chunk_words; ++word) {
      points += count_bits(bits[word]);
      runs += count_bits(bits[word] & ~(bits[word] << 1 | bits[word - 1] >> 63));
    }
    return {static_cast<std::uint32_t>(points), static_cast<std::uint32_t>(runs)};
  } else {
    Tally tally;
    RUNNEL_UNROLL
    for (unsigned round = 0; round < chunk_blocks; round += Team::width) {
      const BitBlock own = BitBlock::of(bits, round + team.lane());
      tally.points += own.count();
      tally.runs += own.run_starts(bits, round + team.lane()).count();
    }
    return tally;
  }
}

/// Every lane appends `count` halves to a list, by `write(where)`. Returns the list's new end.
template <class Team, class Write>
RUNNEL_FN Half* append_halves(const Team& team, Half* end, unsigned count, const Write& write) {
  unsigned total = 0;
  const unsigned before = team.sum_before(count, total);
  if constexpr (Team::width > 1) {
    // Stores of two bytes that lie apart would each be a transaction.
    if (total <= Team::staged_halves) {
      write(team.staging() + before);
      team.sync();
      for (unsigned i = team.lane(); i < total; i += Team::width) end[i] = team.staging()[i];
      team.sync();
      return end + total;
    }
  }
  write(end + before);
  return end + total;
}

/// For one thread. It stores four offsets for a word whether or not there are so many, and lets the
/// next word overwrite the excess, since a loop over the bits would mispredict at every word.
RUNNEL_FN inline void list_offsets(const Word* bits, unsigned points, Half* out) {
  const Half* end = out + points;
  const bool crowded = points > chunk_words / 4;
  for (unsigned word = 0; word < chunk_words; ++word) {
    Word rest = bits[word];
    Half* next = out + count_bits(rest);
    if (crowded && end - out >= 4) {
      for (unsigned i = 0; i < 4; ++i, rest &= rest - 1) {
        *out++ = static_cast<std::uint16_t>(word * 64 + lowest_bit(rest | Word{1} << 63));
      }
    }
    for (; rest != 0; rest &= rest - 1) {
      *out++ = static_cast<std::uint16_t>(word * 64 + lowest_bit(rest));
    }
    out = next;
  }
}

template <class Team>
RUNNEL_FN void encode_offsets(const Word* bits, unsigned points, const Team& team, Half* end) {
  if constexpr (Team::width == 1) {
    list_offsets(bits, points, end);
  } else {
    for (unsigned block = team.lane(); block < chunk_blocks; block += Team::width) {
      const BitBlock own = BitBlock::of(bits, block);
      end = append_halves(team, end, own.count(), [&](Half* out) {
        RUNNEL_UNROLL
        for (unsigned part = 0; part < 2 * block_words; ++part) {
          const unsigned first = block * block_words * 64 + part * 32;
          auto rest = static_cast<unsigned>(own.words[part / 2] >> part % 2 * 32);
          RUNNEL_NO_UNROLL
          for (; rest != 0; rest &= rest - 1) {
            *out++ = static_cast<std::uint16_t>(first + lowest_bit_of_32(rest));
          }
        }
      });
    }
  }
}

template <class Team>
RUNNEL_FN void encode_runs(const Word* bits, const Team& team, Half* end) {
  unsigned points_done = 0;
  for (unsigned block = team.lane(); block < chunk_blocks; block += Team::width) {
    const BitBlock own = BitBlock::of(bits, block);
    const BitBlock starts = own.run_starts(bits, block);
    unsigned round = 0;
    unsigned point = points_done + team.sum_before(own.count(), round);
    points_done += round;
    end = append_halves(team, end, 2 * starts.count(), [&](Half* out) {
      RUNNEL_UNROLL
      for (unsigned i = 0; i < block_words; ++i) {
        RUNNEL_NO_UNROLL
        for (Word rest = starts.words[i]; rest != 0; rest &= rest - 1) {
          const unsigned bit = lowest_bit(rest);
          *out++ = static_cast<std::uint16_t>((block * block_words + i) * 64 + bit);
          *out++ = static_cast<std::uint16_t>(point + count_bits(own.words[i] & bits_below(bit)));
        }
        point += count_bits(own.words[i]);
      }
    });
  }
}

template <class Team>
RUNNEL_FN void encode_bitmap(const Word* bits, const Team& team, Word* payload) {
  auto* before_block = reinterpret_cast<Half*>(payload + chunk_words);
  unsigned points_done = 0;
  for (unsigned first = 0; first < chunk_blocks; first += Team::width) {
    Word words[block_words];
    const unsigned word = first * block_words + team.lane();
    for (unsigned i = 0; i < block_words; ++i) words[i] = bits[word + i * Team::width];
    const unsigned points = BitBlock::of(bits, first + team.lane()).count();
    for (unsigned i = 0; i < block_words; ++i) payload[word + i * Team::width] = words[i];
    unsigned round = 0;
    before_block[first + team.lane()] =
        static_cast<std::uint16_t>(points_done + team.sum_before(points, round));
    points_done += round;
  }
}

}  // namespace runnel::detail
