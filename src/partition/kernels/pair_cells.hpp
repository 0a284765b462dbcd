// A set operation on one chunk of each of two tables.
#pragma once

#include "partition/kernels/building.hpp"
#include "partition/kernels/pairing.hpp"

namespace runnel::detail {

/// Steps through the segments of a chunk that is not a bitmap. A full span counts as one chunk.
class SegmentCursor {
 public:
  RUNNEL_FN explicit SegmentCursor(const Chunk& chunk) : chunk_(chunk) { load(); }

  [[nodiscard]] RUNNEL_FN bool holds(unsigned at) const { return first_ <= at; }
  /// The next offset at which holds() changes, or may.
  [[nodiscard]] RUNNEL_FN unsigned edge_after(unsigned at) const {
    return holds(at) ? past_ : first_;
  }
  RUNNEL_FN void move_to(unsigned at) {
    if (at >= past_) load();
  }

 private:
  RUNNEL_FN void load() {
    if (next_ == chunk_.segments()) {
      first_ = past_ = chunk_keys;
      return;
    }
    if (chunk_.encoding == Encoding::offsets) {
      first_ = chunk_.halves()[next_];
      past_ = first_ + 1;
    } else if (chunk_.encoding == Encoding::runs) {
      first_ = chunk_.run_first(next_);
      past_ = chunk_.run_last(next_) + 1;
    }
    ++next_;
  }

  const Chunk& chunk_;
  unsigned next_ = 0, first_ = 0, past_ = chunk_keys;
};

/// Deals out the words of a list of offsets, and calls `visit(first offset's rank, word)` on every
/// lane in every round. A lane past the end gets zeros.
template <class Team, class Visit>
RUNNEL_FN void each_four(const Chunk& chunk, const Team& team, const Visit& visit) {
  constexpr unsigned batch = Team::width == 1 ? 1 : 4;  // So many loads are in flight.
  const auto words = static_cast<unsigned>(divide_up(chunk.points, 4));
  for (unsigned first = 0; first < words; first += batch * Team::width) {
    Word fours[batch];
    RUNNEL_UNROLL
    for (unsigned i = 0; i < batch; ++i) {
      const unsigned word = first + i * Team::width + team.lane();
      fours[i] = word < words ? chunk.payload[word] : 0;
    }
    RUNNEL_UNROLL
    for (unsigned i = 0; i < batch; ++i) {
      const unsigned round = first + i * Team::width;
      if (round < words) visit(4 * (round + team.lane()), fours[i]);
    }
  }
}

/// Applies an operation to a team's bitmap, with a chunk as the right operand.
template <SetOperation Operation, class Team>
RUNNEL_FN void apply_chunk(const Chunk& chunk, const Team& team) {
  constexpr bool by_gaps = Operation == SetOperation::intersect;
  constexpr bool value = Operation == SetOperation::unite;
  const auto clear_gap = [&](unsigned first, unsigned past) {
    if (first < past) paint_range(team, first, past - 1, false);
  };
  if (chunk.encoding == Encoding::bitmap || chunk.encoding == Encoding::full) {
    for (unsigned word = team.lane(); word < chunk_words; word += Team::width) {
      const Word other = chunk.encoding == Encoding::full ? ~Word{0} : chunk.payload[word];
      Word& own = team.bits()[word];
      own = value ? own | other : own & (by_gaps ? other : ~other);
    }
  } else if (chunk.encoding == Encoding::runs) {
    for (unsigned run = team.lane(); run < chunk.runs + (by_gaps ? 1 : 0); run += Team::width) {
      if (by_gaps) {
        clear_gap(run == 0 ? 0 : chunk.run_last(run - 1) + 1,
                  run == chunk.runs ? chunk_keys : chunk.run_first(run));
      } else {
        paint_range(team, chunk.run_first(run), chunk.run_last(run), value);
      }
    }
  } else if (const auto points = static_cast<unsigned>(chunk.points); by_gaps) {
    for (unsigned i = team.lane(); i <= points; i += Team::width) {
      clear_gap(i == 0 ? 0 : chunk.halves()[i - 1] + 1,
                i == points ? chunk_keys : chunk.halves()[i]);
    }
  } else {
    each_four(chunk, team, [&](unsigned first, Word four) {
      if (first + 4 <= points) {
        for (unsigned i = 0; i < 4; ++i) team.put_bit(four >> 16 * i & 0xffff, value);
      } else {
        for (unsigned i = first; i < points; ++i, four >>= 16) team.put_bit(four & 0xffff, value);
      }
    });
  }
  team.sync();
}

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

struct PairCells {
  static constexpr bool all_heavy = false;

  struct Cell : CellHead {
    Chunk left, right;
  };

  SetOperation operation;
  TableView left, right;
  const PairCell* list;
  unsigned most_light;  ///< Segments; at most `light_segments`.

  [[nodiscard]] RUNNEL_FN Cell cell(Count i) const {
    const PairCell pair = list[i];
    Chunk a{}, b{};
    if (pair.left != none) a = left.chunk(pair.left);
    if (pair.right != none) b = right.chunk(pair.right);
    if (operation == SetOperation::intersect && a.encoding != Encoding::offsets) {
      const Chunk other = a;  // Offsets go on the left, where they can be sieved.
      a = b;
      b = other;
    }
    // A bitmap has too many points to be light.
    const bool heavy = a.segments() + b.segments() > most_light;
    return {{pair.piece, pair.chunk, pair.full_chunks, heavy}, a, b};
  }

  template <class Visit>
  RUNNEL_FN void each_run(const Cell& cell, const Visit& visit) const {
    SegmentCursor a(cell.left);
    SegmentCursor b(cell.right);
    for (unsigned at = 0; at < chunk_keys;) {
      const unsigned next = lesser(a.edge_after(at), b.edge_after(at));
      const bool kept = operation == SetOperation::unite
                            ? a.holds(at) || b.holds(at)
                            : a.holds(at) && b.holds(at) == (operation == SetOperation::intersect);
      if (kept) visit(at, next - 1);
      at = next;
      a.move_to(at);
      b.move_to(at);
    }
  }

  RUNNEL_FN bool merge(const Cell& cell, unsigned points, Half* offsets) const {
    const bool lists =
        cell.left.encoding == Encoding::offsets && cell.right.encoding == Encoding::offsets;
    if (operation != SetOperation::unite || !lists) return false;
    merge_offsets(cell.left, cell.right, points, offsets);
    return true;
  }

  /// Where the result is a part of the left chunk's offsets, tests each against the right chunk.
  template <class Team, class Visit>
  RUNNEL_FN bool sieve(const Cell& cell, const Team& team, const Visit& visit) const {
    if (operation == SetOperation::unite || cell.left.encoding != Encoding::offsets) return false;
    clear_bitmap(team);
    apply_chunk<SetOperation::unite>(cell.right, team);
    const unsigned flip = operation == SetOperation::subtract ? 1 : 0;
    const auto is_kept = [&](unsigned at) { return team.bit(at) ^ flip; };
    const auto points = static_cast<unsigned>(cell.left.points);
    if constexpr (Team::width == 1) {
      unsigned next = chunk_keys;
      for (unsigned i = 0; i < points; ++i) {
        const unsigned at = cell.left.halves()[i];
        if (is_kept(at) == 0) continue;
        visit(Sieved{at, 1, 1, at != next ? 1U : 0U});
        next = at + 1;
      }
    } else {
      each_four(cell.left, team, [&](unsigned first, Word four) {
        Sieved found{four, 0, 0, 0};
        // The offset that would continue a run, if the one before it is kept.
        unsigned next = 0 < first && first < points ? cell.left.halves()[first - 1] + 1 : 0;
        unsigned after_kept = next > 0 ? is_kept(next - 1) : 0;
        for (unsigned i = 0; i < 4; ++i, four >>= 16) {
          const unsigned at = four & 0xffff;
          const unsigned kept = is_kept(at) & (first + i < points ? 1 : 0);
          found.kept |= kept << i;
          found.points += kept;
          found.runs += kept & ~(after_kept & (at == next ? 1 : 0));
          next = at + 1;
          after_kept = kept;
        }
        visit(found);
      });
    }
    return true;
  }

  template <class Team>
  [[nodiscard]] RUNNEL_FN const Word* bitmap(const Cell& cell, const Team& team) const {
    clear_bitmap(team);
    apply_chunk<SetOperation::unite>(cell.left, team);
    if (operation == SetOperation::unite) {
      apply_chunk<SetOperation::unite>(cell.right, team);
    } else if (operation == SetOperation::intersect) {
      apply_chunk<SetOperation::intersect>(cell.right, team);
    } else {
      apply_chunk<SetOperation::subtract>(cell.right, team);
    }
    return team.bits();
  }
};

}  // namespace runnel::detail
