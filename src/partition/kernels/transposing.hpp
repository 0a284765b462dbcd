// The preimage of at most 64 pieces, where consecutive points have one pointer each.
//
// Each point gives a mask of pieces. Transposed, the masks of 64 points are a word for each piece,
// so a team owns the words that it fills: it needs no atomics, and the canvas need not be blank.
#pragma once

#include <cstdint>

#include "partition/kernels/readers.hpp"
#include "partition/kernels/sinks.hpp"

namespace runnel::detail {

inline constexpr Count max_transposed_pieces = 64;

/// Gives a bit for each piece that a point's pointer reaches.
template <class Lookup>
struct PieceMasks {
  Run keys;  ///< Of the points.
  IndexReader reader;
  Lookup lookup;
  Key first_chunk;

  /// The masks of the keys at `offset`, `offset + stride` and so on from the first chunk.
  template <unsigned Size>
  RUNNEL_FN void find(Count offset, Count stride, Word (&masks)[Size]) const {
    const Key first = (first_chunk << chunk_bits) + offset;
    const Count place = first - keys.first;
    const Count position = first - reader.first_key;
    reader.values.with_type([&](const auto& read) {
      RUNNEL_UNROLL
      for (unsigned i = 0; i < Size; ++i) {
        const bool is_point = place + i * stride <= keys.last - keys.first;
        masks[i] = is_point ? line_key(read(position + i * stride)) : none;  // No set has `none`.
      }
    });
    lookup.to_masks(masks);
  }
};

/// An item is a strip of the canvas's keys.
template <class Lookup>
struct TransposePreimage : TeamKernel {
  PieceMasks<Lookup> finder;
  Canvas canvas;
  Count pieces;

  template <class Team>
  RUNNEL_FN void operator()(Count strip, const Team& team) const {
    if constexpr (Team::width == 1) {
      by_one_thread(strip * strip_slots);
    } else {
      for (Count at = 0; at < strip_slots; at += warp_keys) by_warp(strip * strip_slots + at, team);
    }
  }

 private:
  static constexpr unsigned warp_keys = 256;

  /// A whole sector of memory, stored at once.
  struct alignas(16) Sector {
    std::uint32_t parts[warp_keys / 32];
  };

  [[nodiscard]] RUNNEL_FN Word* words_at(Count piece, Count offset) const {
    return canvas.bits + piece * canvas.chunks * chunk_words + offset / 64;
  }

  RUNNEL_FN void by_one_thread(Count offset) const {
    constexpr Count words = strip_slots / 64;
    Word rows[max_transposed_pieces][words] = {};
    for (Count word = 0; word < words; ++word) {
      Word masks[64];
      finder.find(offset + word * 64, 1, masks);
      for (unsigned bit = 0; bit < 64; ++bit) {
        for (Word rest = masks[bit]; rest != 0; rest &= rest - 1) {
          rows[lowest_bit(rest)][word] |= Word{1} << bit;
        }
      }
    }
    for (Count piece = 0; piece < pieces; ++piece) {
      for (Count word = 0; word < words; ++word) words_at(piece, offset)[word] = rows[piece][word];
    }
  }

  /// Lane l comes to hold the bits of pieces l and l + 32.
  template <class Team>
  RUNNEL_FN void by_warp(Count offset, const Team& team) const {
    Word masks[warp_keys / 32];
    finder.find(offset + team.lane(), 32, masks);
    RUNNEL_UNROLL
    for (unsigned lowest = 0; lowest < max_transposed_pieces; lowest += 32) {
      if (lowest >= pieces) break;
      Sector sector{};
      RUNNEL_UNROLL
      for (unsigned i = 0; i < warp_keys / 32; ++i) {
        sector.parts[i] = transpose(static_cast<unsigned>(masks[i] >> lowest), team);
      }
      const Count piece = lowest + team.lane();
      if (piece < pieces) *reinterpret_cast<Sector*>(words_at(piece, offset)) = sector;
    }
  }

  /// Bit b of lane l becomes bit l of lane b, by swapping ever smaller blocks.
  template <class Team>
  RUNNEL_FN static unsigned transpose(unsigned row, const Team& team) {
    unsigned low_bits = 0x0000ffff;
    RUNNEL_UNROLL
    for (unsigned block = 16; block > 0; block /= 2, low_bits ^= low_bits << block) {
      const unsigned other = team.exchange(row, block);
      const bool upper = (team.lane() & block) != 0;
      const unsigned kept = upper ? ~low_bits : low_bits;
      row = (row & kept) | ((upper ? other >> block : other << block) & ~kept);
    }
    return row;
  }
};

}  // namespace runnel::detail
