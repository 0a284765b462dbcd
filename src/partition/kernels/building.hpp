// Turns cells into a table: measures each, and after a scan writes its entry and its payload.
//
// A cell is what may become one entry. A source of cells has `cell(i)`, which gives a CellHead and
// whatever else it needs; `each_run(cell, visit)`, by which one thread encodes a light cell; and
// `bitmap(cell, team)`, which gives a heavy one's bits, drawing them in the team's own if need be.
// `sieve(cell, team, visit)` is a quicker way to a heavy cell's points, or else returns false. So
// is `merge(cell, points, offsets)`, by which one thread lists them once they are counted.
#pragma once

#include <cstdint>

#include "partition/kernels/bitmaps.hpp"

namespace runnel::detail {

/// Few enough that a light cell is never best stored as a bitmap.
inline constexpr unsigned light_segments = 128;

struct CellHead {
  Count piece;
  Key chunk;
  Count full_chunks;  ///< If not zero, the cell is all of so many chunks.
  bool heavy;
};

/// Up to four ascending offsets that one lane has sieved.
struct Sieved {
  Word offsets;
  unsigned kept;  ///< A bit for each offset that is in the cell.
  unsigned points, runs;
};

struct WithoutShortcuts {
  RUNNEL_FN static bool merge(const CellHead& /*cell*/, unsigned /*points*/, Half* /*offsets*/) {
    return false;
  }
  template <class Team, class Visit>
  RUNNEL_FN static bool sieve(const CellHead& /*cell*/, const Team& /*team*/,
                              const Visit& /*visit*/) {
    return false;
  }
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
  std::uint32_t* heavy;  ///< The heavy cells; null if each cell is to be asked.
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

template <class Cells>
struct MeasureLight {
  Cells cells;
  CellSums sums;

  RUNNEL_FN void operator()(Count i) const {
    const auto cell = cells.cell(sums.first + i);
    if (cell.full_chunks != 0) {
      sums.record(i, {chunk_keys, 1}, cell.full_chunks << chunk_bits);
    } else if (cell.heavy) {
      if (sums.heavy != nullptr)
        sums.heavy[take_next(sums.heavy_count)] = static_cast<std::uint32_t>(i);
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
    const auto cell = cells.cell(sums.first + i);
    if (!cell.heavy || cell.full_chunks != 0) return;
    Tally own;
    const bool sieved = cells.sieve(cell, team, [&](const Sieved& four) {
      own.points += four.points;
      own.runs += four.runs;
    });
    if (!sieved) own = tally_bitmap(cells.bitmap(cell, team), team);
    const Count both = team.sum(Count{own.runs} << 32 | own.points);
    const Tally tally{static_cast<std::uint32_t>(both), static_cast<std::uint32_t>(both >> 32)};
    if (team.lane() == 0) sums.record(i, tally, tally.points);
  }
};

/// Writes every entry, the closing one as item `sums.count`, the payloads of light cells, and the
/// padding of the others.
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
    const Entry entry = tally.entry(cell.piece, cell.chunk, sums.rank(i), sums.word(i));
    // Told of the alignment, a GPU stores an entry in two steps and not in five.
    *static_cast<Entry*>(__builtin_assume_aligned(entries + sums.entry(i), 16)) = entry;
    Word* payload = window.find(entry.word, tally.words());
    if (payload == nullptr) return;
    if (cell.heavy) return void(payload[tally.words() - 1] = 0);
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
    const auto cell = cells.cell(sums.first + i);
    if (!cell.heavy) return;
    auto* halves = reinterpret_cast<Half*>(payload);
    if (tally.encoding() == Encoding::offsets) {
      if (Team::width == 1 && cells.merge(cell, tally.points, halves)) return;
      if (write_sieved(cell, team, halves)) return;
    }
    const Word* bits = cells.bitmap(cell, team);
    if (tally.encoding() == Encoding::offsets) {
      encode_offsets(bits, tally.points, team, halves);
    } else if (tally.encoding() == Encoding::runs) {
      encode_runs(bits, team, halves);
    } else {
      encode_bitmap(bits, team, payload);
    }
  }

 private:
  template <class Team>
  RUNNEL_FN bool write_sieved(const typename Cells::Cell& cell, const Team& team, Half* end) const {
    return cells.sieve(cell, team, [&](const Sieved& four) {
      end = append_halves(team, end, four.points, [&](Half* out) {
        for (unsigned i = 0; i < 4; ++i) {
          const auto offset = static_cast<std::uint16_t>(four.offsets >> 16 * i);
          if ((four.kept >> i & 1) != 0) *out++ = offset;
        }
      });
    });
  }
};

}  // namespace runnel::detail
