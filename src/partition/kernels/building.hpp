// Turns cells into a table: measures each, and after a scan writes its entry and its payload.
//
// A cell is what may become one entry. A source of cells has `cell(i)`, which gives a CellHead and
// whatever else it needs; `each_run(cell, visit)`, by which one thread encodes a light cell; and
// `paint(cell, team)`, by which a team draws a heavy one into its bitmap.
#pragma once

#include <cstdint>

#include "index/encoding.hpp"
#include "partition/kernels/team.hpp"

namespace runnel::detail {

/// Few enough that a light cell is never best stored as a bitmap.
inline constexpr unsigned light_segments = 128;

struct CellHead {
  Count piece;
  Key chunk;
  Count full_chunks;  ///< If not zero, the cell is all of so many chunks.
  bool heavy;
};

/// What is known of consecutive cells, from `first` on.
struct CellSums {
  /// A place holds a count of entries above a count of payload words.
  static constexpr unsigned word_bits = 37;
  static constexpr Count max_cells = (Count{1} << word_bits) / (bitmap_words + 1);

  Count first, count;
  Tally* tallies;
  /// `count` places, then `count` numbers of points and one more word. They are scanned as one.
  Count* sums;
  std::uint32_t* heavy;  ///< The heavy cells; null if all are.
  Count* heavy_count;

  RUNNEL_FN void record(Count i, Tally tally, Count points) const {
    tallies[i] = tally;
    sums[i] = points == 0 ? 0 : (Count{1} << word_bits) + tally.words();
    sums[count + i] = points;
  }
  [[nodiscard]] RUNNEL_FN Count entry(Count i) const { return sums[i] >> word_bits; }
  [[nodiscard]] RUNNEL_FN Count word(Count i) const { return sums[i] & bits_below(word_bits); }
  [[nodiscard]] RUNNEL_FN Count rank(Count i) const { return sums[count + i] - sums[count]; }

  [[nodiscard]] RUNNEL_FN Count heavy_cells() const {
    return heavy == nullptr ? count : *heavy_count;
  }
  [[nodiscard]] RUNNEL_FN Count heavy_cell(Count i) const {
    return heavy == nullptr ? i : heavy[i];
  }
};

/// Room for the payloads that meet the words from `begin` up to `end`.
struct PayloadWindow {
  Word* at_begin;
  Count begin, end;

  /// Null if the payload is empty or does not meet the window.
  [[nodiscard]] RUNNEL_FN Word* find(Count word, unsigned words) const {
    if (words == 0 || word >= end || word + words <= begin) return nullptr;
    return at_begin + static_cast<Index>(word - begin);
  }
};

template <class Team>
RUNNEL_FN void clear_bitmap(const Team& team) {
  for (unsigned word = team.lane(); word < chunk_words; word += Team::width) team.bits()[word] = 0;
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

/// The bits of a word that begin runs.
RUNNEL_FN inline Word run_starts(const Word* bits, unsigned word) {
  return bits[word] & ~((bits[word] << 1) | (word == 0 ? 0 : bits[word - 1] >> 63));
}

template <class Cells>
struct MeasureLight {
  Cells cells;
  CellSums sums;

  RUNNEL_FN void operator()(Count i) const {
    const auto cell = cells.cell(sums.first + i);
    if (cell.full_chunks != 0) {
      sums.record(i, {chunk_keys, 1}, cell.full_chunks << chunk_bits);
    } else if (cell.heavy) {
      sums.heavy[claim(sums.heavy_count)] = static_cast<std::uint32_t>(i);
    } else {
      const Tally tally = tally_runs([&](const auto& visit) { cells.each_run(cell, visit); });
      sums.record(i, tally, tally.points);
    }
  }
};

template <class Cells>
struct MeasureHeavy : BitmapKernel {
  Cells cells;
  CellSums sums;

  [[nodiscard]] RUNNEL_FN Count items() const { return sums.heavy_cells(); }

  template <class Team>
  RUNNEL_FN void operator()(Count item, const Team& team) const {
    const Count i = sums.heavy_cell(item);
    cells.paint(cells.cell(sums.first + i), team);
    unsigned points = 0, runs = 0;
    for (unsigned word = team.lane(); word < chunk_words; word += Team::width) {
      points += count_bits(team.bits()[word]);
      runs += count_bits(run_starts(team.bits(), word));
    }
    const Count both = team.sum(Count{runs} << 32 | points);
    const Tally tally{static_cast<std::uint32_t>(both), static_cast<std::uint32_t>(both >> 32)};
    if (team.lane() == 0) sums.record(i, tally, tally.points);
  }
};

/// Writes every entry, the closing one as item `sums.count`, and the payloads of light cells.
template <class Cells>
struct WriteLight {
  Cells cells;
  CellSums sums;
  Entry* entries;
  PayloadWindow window;

  RUNNEL_FN void operator()(Count i) const {
    if (i == sums.count) {
      entries[sums.entry(i)] = Tally{}.entry(0, 0, sums.rank(i), sums.word(i));
      return;
    }
    const Tally tally = sums.tallies[i];
    if (tally.points == 0) return;
    const auto cell = cells.cell(sums.first + i);
    entries[sums.entry(i)] = tally.entry(cell.piece, cell.chunk, sums.rank(i), sums.word(i));
    Word* payload = window.find(sums.word(i), tally.words());
    if (payload == nullptr || cell.heavy) return;
    encode_list([&](const auto& visit) { cells.each_run(cell, visit); }, tally, payload);
  }
};

template <class Cells>
struct WriteHeavy : BitmapKernel {
  Cells cells;
  CellSums sums;
  PayloadWindow window;

  [[nodiscard]] RUNNEL_FN Count items() const { return sums.heavy_cells(); }

  template <class Team>
  RUNNEL_FN void operator()(Count item, const Team& team) const {
    const Count i = sums.heavy_cell(item);
    const Tally tally = sums.tallies[i];
    Word* payload = window.find(sums.word(i), tally.words());
    if (payload == nullptr) return;
    if (team.lane() == 0) payload[tally.words() - 1] = 0;  // The padding.
    cells.paint(cells.cell(sums.first + i), team);
    if (tally.encoding() == Encoding::offsets) {
      encode<Encoding::offsets>(team, payload);
    } else if (tally.encoding() == Encoding::runs) {
      encode<Encoding::runs>(team, payload);
    } else {
      encode<Encoding::bitmap>(team, payload);
    }
  }

 private:
  /// Each lane takes a block of words in each round.
  template <Encoding Chosen, class Team>
  RUNNEL_FN static void encode(const Team& team, Word* payload) {
    const Word* bits = team.bits();
    auto* halves = reinterpret_cast<Half*>(payload);
    unsigned points_done = 0, runs_done = 0;
    for (unsigned block = team.lane(); block < chunk_blocks; block += Team::width) {
      const unsigned first = block * block_words;
      unsigned counts = 0;  // Runs in the high half, points in the low.
      for (unsigned word = first; word < first + block_words; ++word) {
        counts += count_bits(bits[word]);
        if (Chosen == Encoding::runs) counts += count_bits(run_starts(bits, word)) << 16;
      }
      unsigned round = 0;
      const unsigned before = team.sum_before(counts, round);
      unsigned point = points_done + (before & 0xffff);
      Half* run = halves + Count{2} * (runs_done + (before >> 16));
      points_done += round & 0xffff;
      runs_done += round >> 16;

      if (Chosen == Encoding::bitmap) {
        halves[4 * chunk_words + block] = static_cast<std::uint16_t>(point);
      } else if (counts == 0) {
        continue;
      }
      for (unsigned word = first; word < first + block_words; ++word) {
        const Word all = bits[word];
        if (Chosen == Encoding::bitmap) {
          payload[word] = all;
        } else if (Chosen == Encoding::offsets) {
          for (Word rest = all; rest != 0; rest &= rest - 1) {
            halves[point++] = static_cast<std::uint16_t>(word * 64 + lowest_bit(rest));
          }
        } else {
          for (Word rest = run_starts(bits, word); rest != 0; rest &= rest - 1) {
            const unsigned bit = lowest_bit(rest);
            *run++ = static_cast<std::uint16_t>(word * 64 + bit);
            *run++ = static_cast<std::uint16_t>(point + count_bits(all & bits_below(bit)));
          }
          point += count_bits(all);
        }
      }
    }
  }
};

}  // namespace runnel::detail
