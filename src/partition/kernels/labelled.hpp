// The cells of at most 64 pieces that share no key, made from a byte for each key: its piece.
//
// That is an eighth of what their canvas would take. A team goes through a section of a chunk, and
// each lane looks after the cells of some of the pieces.
#pragma once

#include <cstdint>

#include "partition/kernels/building.hpp"
#include "partition/kernels/transposing.hpp"

namespace runnel::detail {

inline constexpr unsigned section_keys = 2048;
inline constexpr unsigned chunk_sections = chunk_keys / section_keys;
inline constexpr std::uint8_t no_label = 0xff;

/// An item is a strip of the keys.
template <class Lookup>
struct LabelKeys : TeamKernel {
  PieceMasks<Lookup> masks;
  std::uint8_t* labels;

  template <class Team>
  RUNNEL_FN void operator()(Count strip, const Team& team) const {
    constexpr unsigned batch = Team::width == 1 ? 64 : 8;
    for (unsigned at = team.lane(); at < strip_slots; at += batch * Team::width) {
      const Count offset = strip * strip_slots + at;
      Word found[batch];
      masks.find(offset, Team::width, found);
      RUNNEL_UNROLL
      for (unsigned i = 0; i < batch; ++i) {
        labels[offset + Count{i} * Team::width] =
            found[i] == 0 ? no_label : static_cast<std::uint8_t>(lowest_bit(found[i]));
      }
    }
  }
};

struct LabelledCells {
  using Cell = CellHead;

  const std::uint8_t* labels;
  /// For each section of each cell. Once the cell is measured, each is that of the sections before.
  Tally* sections;
  Key first_chunk;
  Count chunks, pieces;

  [[nodiscard]] RUNNEL_FN Cell cell(Count i) const {
    return {i / chunks, first_chunk + i % chunks, 0, true};
  }
  template <class Visit>
  RUNNEL_FN void each_run(const Cell& /*cell*/, const Visit& /*visit*/) const {}

  [[nodiscard]] RUNNEL_FN Count cell_of(Count piece, Count section) const {
    return piece * chunks + section / chunk_sections;
  }
  [[nodiscard]] RUNNEL_FN Tally& tally_of(Count piece, Count section) const {
    return sections[cell_of(piece, section) * chunk_sections + section % chunk_sections];
  }

  template <class Team>
  static constexpr unsigned lane_pieces = max_transposed_pieces / Team::width;

  /// Calls `visit(own, offset, bits, starts)` for each 32 keys of a section and each of the lane's
  /// pieces, with the bits of its points and of those that begin its runs.
  template <class Team, class Visit>
  RUNNEL_FN void each_group(Count section, const Team& team, const Visit& visit) const {
    constexpr unsigned batch = Team::width == 1 ? 1 : 8;
    const std::uint8_t* const first = labels + section * section_keys;
    const unsigned origin = section % chunk_sections * section_keys;
    const unsigned before = origin == 0 ? no_label : first[-1];
    unsigned carries[lane_pieces<Team>];
    RUNNEL_UNROLL
    for (unsigned own = 0; own < lane_pieces<Team>; ++own) {
      carries[own] = before == team.lane() + own * Team::width ? 1 : 0;
    }
    for (unsigned start = 0; start < section_keys; start += 32 * batch) {
      unsigned loaded[batch];
      RUNNEL_UNROLL
      for (unsigned i = 0; i < batch; ++i) loaded[i] = first[start + 32 * i + team.lane()];
      RUNNEL_UNROLL
      for (unsigned i = 0; i < batch; ++i) {
        unsigned bits[lane_pieces<Team>] = {};
        split(first + start, loaded[i], team, bits);
        RUNNEL_UNROLL
        for (unsigned own = 0; own < lane_pieces<Team>; ++own) {
          visit(own, origin + start + 32 * i, bits[own],
                bits[own] & ~(bits[own] << 1 | carries[own]));
          carries[own] = bits[own] >> 31;
        }
      }
    }
  }

 private:
  /// One thread reads the whole `group`. In a warp each lane brings one `label` of it.
  template <class Team, unsigned Size>
  RUNNEL_FN static void split(const std::uint8_t* group, unsigned label, const Team& team,
                              unsigned (&bits)[Size]) {
    if constexpr (Team::width == 1) {
      for (unsigned at = 0; at < 32; ++at) {
        if (group[at] != no_label) bits[group[at]] |= 1U << at;
      }
    } else {
      unsigned same = team.ballot(label != no_label);
      RUNNEL_UNROLL
      for (unsigned bit = 1; bit < Team::width; bit *= 2) {
        same &= team.ballot((label & bit) != 0) ^ ((team.lane() & bit) != 0 ? 0 : ~0U);
      }
      const unsigned upper = team.ballot((label & Team::width) != 0);
      bits[0] = same & ~upper;
      bits[1] = same & upper;
    }
  }
};

struct TallySections : TeamKernel {
  LabelledCells cells;

  template <class Team>
  RUNNEL_FN void operator()(Count section, const Team& team) const {
    constexpr unsigned count = LabelledCells::lane_pieces<Team>;
    Tally tallies[count];
    cells.each_group(section, team,
                     [&](unsigned own, unsigned /*offset*/, unsigned bits, unsigned starts) {
                       tallies[own].points += count_bits_of_32(bits);
                       tallies[own].runs += count_bits_of_32(starts);
                     });
    RUNNEL_UNROLL
    for (unsigned own = 0; own < count; ++own) {
      const Count piece = team.lane() + own * Team::width;
      if (piece < cells.pieces) cells.tally_of(piece, section) = tallies[own];
    }
  }
};

struct MeasureLabelled : TeamKernel {
  LabelledCells cells;
  CellSums sums;

  template <class Team>
  RUNNEL_FN void operator()(Count i, const Team& team) const {
    Tally all;
    for (unsigned section = team.lane(); section < chunk_sections; section += Team::width) {
      Tally& own = cells.sections[(sums.first + i) * chunk_sections + section];
      Tally round;
      own = {all.points + team.sum_before(own.points, round.points),
             all.runs + team.sum_before(own.runs, round.runs)};
      all = {all.points + round.points, all.runs + round.runs};
    }
    if (team.lane() == 0) sums.record(i, all, all.points);
  }
};

struct WriteLabelled : TeamKernel {
  LabelledCells cells;
  CellSums sums;
  PayloadWindow window;

  template <class Team>
  RUNNEL_FN void operator()(Count section, const Team& team) const {
    constexpr unsigned count = LabelledCells::lane_pieces<Team>;
    Pen pens[count];
    RUNNEL_UNROLL
    for (unsigned own = 0; own < count; ++own) {
      pens[own] = pen_for(team.lane() + own * Team::width, section);
    }
    cells.each_group(section, team,
                     [&](unsigned own, unsigned offset, unsigned bits, unsigned starts) {
                       pens[own].write(offset, bits, starts);
                     });
  }

 private:
  struct Pen {
    Encoding encoding = Encoding::full;  ///< That has nothing to write.
    Half* out = nullptr;                 ///< The end of a list, or the start of a bitmap.
    unsigned points = 0;

    RUNNEL_FN void write(unsigned offset, unsigned bits, unsigned starts) {
      if (encoding == Encoding::offsets) {
        RUNNEL_NO_UNROLL
        for (; bits != 0; bits &= bits - 1) {
          *out++ = static_cast<std::uint16_t>(offset + lowest_bit_of_32(bits));
        }
      } else if (encoding == Encoding::runs) {
        RUNNEL_NO_UNROLL
        for (; starts != 0; starts &= starts - 1) {
          const unsigned bit = lowest_bit_of_32(starts);
          *out++ = static_cast<std::uint16_t>(offset + bit);
          *out++ = static_cast<std::uint16_t>(points + count_bits_of_32(bits & ((1U << bit) - 1)));
        }
      } else if (encoding == Encoding::bitmap) {
        using Bits [[gnu::may_alias]] = std::uint32_t;
        constexpr unsigned block_keys = 64 * block_words;
        reinterpret_cast<Bits*>(out)[offset / 32] = bits;
        if (offset % block_keys == 0) {
          out[4 * chunk_words + offset / block_keys] = static_cast<std::uint16_t>(points);
        }
      }
      points += count_bits_of_32(bits);
    }
  };

  [[nodiscard]] RUNNEL_FN Pen pen_for(Count piece, Count section) const {
    const Count i = cells.cell_of(piece, section) - sums.first;
    if (i >= sums.count) return {};
    const Tally tally = sums.tallies[i];
    auto* const payload = reinterpret_cast<Half*>(window.find(sums.word(i), tally.words()));
    if (payload == nullptr) return {};
    const Tally before = cells.tally_of(piece, section);
    const Encoding encoding = tally.encoding();
    const unsigned written = encoding == Encoding::offsets ? before.points
                             : encoding == Encoding::runs  ? 2 * before.runs
                                                           : 0;
    return {encoding, payload + written, before.points};
  }
};

}  // namespace runnel::detail
