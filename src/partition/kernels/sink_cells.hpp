// The cells of a canvas, and of a sorted list of runs.
#pragma once

#include "partition/kernels/building.hpp"
#include "partition/kernels/sinks.hpp"

namespace runnel::detail {

struct CanvasCells : WithoutShortcuts {
  static constexpr bool all_heavy = true;

  struct Cell : CellHead {
    const Word* bits;
  };

  Canvas canvas;

  [[nodiscard]] RUNNEL_FN Cell cell(Count i) const {
    return {
        {canvas.first_piece + i / canvas.chunks, canvas.first_chunk + i % canvas.chunks, 0, true},
        canvas.bits + i * chunk_words};
  }
  template <class Visit>
  RUNNEL_FN void each_run(const Cell& /*cell*/, const Visit& /*visit*/) const {}

  template <class Team>
  RUNNEL_FN static const Word* bitmap(const Cell& cell, const Team& /*team*/) {
    return cell.bits;
  }
};

/// Runs whose first and last keys have both been sorted by piece and key.
struct SortedRuns {
  KeyList firsts, lasts;
  Count size;
  Count pieces;  ///< Runs of later pieces are ignored.
  /// Whether each run is one word, whose low bits are its offset and whose others name its cell.
  bool packed_points;

  [[nodiscard]] RUNNEL_FN bool continues_piece(Count i) const {
    return i > 0 && firsts.piece(i - 1) == firsts.piece(i);
  }

  /// What run `i` adds to those before it. Its first key is past its last if that is nothing.
  [[nodiscard]] RUNNEL_FN Run addition(Count i) const {
    const Key first = firsts.key(i);
    return {continues_piece(i) ? greater(first, lasts.key(i - 1) + 1) : first, lasts.key(i)};
  }

  enum Part : unsigned { head, middle, tail };

  /// A bit for each part of run `i` in which a cell begins. The place past the last run that is not
  /// ignored counts as a head.
  [[nodiscard]] RUNNEL_FN unsigned new_cells(Count i) const {
    if (i > size) return 0;
    if (i == size || firsts.piece(i) >= pieces) {
      return i == 0 || firsts.piece(i - 1) < pieces ? 1U << head : 0;
    }
    if (packed_points) {
      return i == 0 || (firsts.keys[i] ^ firsts.keys[i - 1]) >= chunk_keys ? 1U << head : 0;
    }
    const Run run = addition(i);
    if (run.first > run.last) return 0;
    const Key chunk = run.first >> chunk_bits;
    const bool opens = !continues_piece(i) || lasts.key(i - 1) >> chunk_bits != chunk;
    return (opens ? 1U << head : 0) | (run.last >> chunk_bits > chunk + 1 ? 1U << middle : 0) |
           (run.last >> chunk_bits > chunk ? 1U << tail : 0);
  }
  [[nodiscard]] RUNNEL_FN Count strip_end(Count strip) const {
    return lesser((strip + 1) * strip_slots, size + 1);
  }
};

/// Finds where each piece begins in a packed list whose pieces ascend, and where the last ends.
struct FindListedPieces {
  KeyList list;
  Count size;
  std::uint32_t* starts;
  Count* longest;  ///< It takes the complement of the greatest length.

  RUNNEL_FN void operator()(Count piece) const {
    const Count begin = bisect(Count{0}, size, [&](Count i) { return list.piece(i) < piece; });
    const Count end = gallop(begin, size, [&](Count i) { return list.piece(i) == piece; });
    starts[piece] = static_cast<std::uint32_t>(begin);
    if (~(end - begin) < shared_load(longest)) shared_min(longest, ~(end - begin));
  }
};

struct CountSortedCells : TeamKernel {
  SortedRuns runs;
  Count* counts;  ///< For each strip.

  template <class Team>
  RUNNEL_FN void operator()(Count strip, const Team& team) const {
    Count cells = 0;
    for (Count i = strip * strip_slots + team.lane(); i < runs.strip_end(strip); i += Team::width) {
      cells += count_bits(runs.new_cells(i));
    }
    cells = team.sum(cells);
    if (team.lane() == 0) counts[strip] = cells;
  }
};

/// A cell's origin is its first run times 4, plus the part. One more origin ends the list.
struct ListSortedCells : TeamKernel {
  SortedRuns runs;
  const Count* starts;
  std::uint32_t* origins;

  template <class Team>
  RUNNEL_FN void operator()(Count strip, const Team& team) const {
    std::uint32_t* end = origins + starts[strip];
    const std::uint32_t* const past = origins + starts[strip + 1];
    for (Count first = strip * strip_slots; end != past; first += Team::width) {
      const Count i = first + team.lane();
      const unsigned parts = runs.new_cells(i);
      if constexpr (Team::width > 1) {
        if (team.ballot(parts != 0) == 0) continue;
      }
      unsigned round = 0;
      std::uint32_t* origin = end + team.sum_before(count_bits_of_32(parts), round);
      end += round;
      for (unsigned part = SortedRuns::head; part <= SortedRuns::tail; ++part) {
        if ((parts >> part & 1) != 0) *origin++ = static_cast<std::uint32_t>(i * 4 + part);
      }
    }
  }
};

struct SortedCells : WithoutShortcuts {
  static constexpr bool all_heavy = false;
  static constexpr Count max_runs = (Count{1} << 30) - 1;

  struct Cell : CellHead {
    Count begin, end;  ///< The runs that may reach into the cell.
  };

  SortedRuns runs;
  const std::uint32_t* origins;

  [[nodiscard]] RUNNEL_FN Cell cell(Count i) const {
    const Count begin = origins[i] / 4;
    const Count next = origins[i + 1] / 4;
    if (runs.packed_points) {
      const Key chunk = runs.firsts.key(begin) >> chunk_bits;
      return {{runs.firsts.piece(begin), chunk, 0, next - begin > light_segments}, begin, next};
    }
    const Count end = lesser(next + 1, runs.size);
    const Run run = runs.addition(begin);
    Cell found{{runs.firsts.piece(begin), run.first >> chunk_bits, 0, end - begin > light_segments},
               begin,
               end};
    if (origins[i] % 4 == SortedRuns::middle) {
      found.full_chunks = (run.last >> chunk_bits) - ++found.chunk;
    } else if (origins[i] % 4 == SortedRuns::tail) {
      found.chunk = run.last >> chunk_bits;
    }
    return found;
  }

  template <class Visit>
  RUNNEL_FN void each_run(const Cell& cell, const Visit& visit) const {
    for (Count i = cell.begin; i < cell.end; ++i) clip(cell, i, visit);
  }

  /// Sorted points need only lose their repeats. Among very many, bitmap() skips those faster.
  template <class Team, class Visit>
  RUNNEL_FN bool sieve(const Cell& cell, const Team& team, const Visit& visit) const {
    if (!runs.packed_points || cell.end - cell.begin > chunk_keys / 8) return false;
    const Key* const keys = runs.firsts.keys + cell.begin;
    const auto count = static_cast<unsigned>(cell.end - cell.begin);
    const auto offset_at = [&](unsigned i) {
      return static_cast<unsigned>(keys[lesser(i, count - 1)] % chunk_keys);
    };
    for (unsigned round = 0; round < count; round += 4 * Team::width) {
      const unsigned first = round + 4 * team.lane();
      unsigned previous = first == 0 ? chunk_keys : offset_at(first - 1);
      Sieved found{};
      RUNNEL_UNROLL
      for (unsigned i = 0; i < 4; ++i) {
        const unsigned at = offset_at(first + i), kept = at != previous ? 1 : 0;
        found.offsets |= Word{at} << 16 * i;
        found.kept |= kept << i;
        found.points += kept;
        found.runs += at != previous + 1 ? kept : 0;
        previous = at;
      }
      visit(found);
    }
    return true;
  }

  template <class Team>
  [[nodiscard]] RUNNEL_FN const Word* bitmap(const Cell& cell, const Team& team) const {
    clear_bitmap(team);
    const bool repeats = cell.end - cell.begin > Count{2} * chunk_keys;
    for (Count i = cell.begin + team.lane(); i < cell.end; i += Team::width) {
      clip(cell, i, [&](unsigned first, unsigned last) {
        first == last ? team.put_bit(first, true) : paint_range(team, first, last, true);
      });
      if (repeats) i += Team::width * repeats_after(i, cell.end, Team::width);
    }
    team.sync();
    return team.bits();
  }

 private:
  /// How many strides after run `i` lead to runs that end where it does, and so add nothing.
  [[nodiscard]] RUNNEL_FN Count repeats_after(Count i, Count end, Count stride) const {
    return gallop(Count{0}, (end - 1 - i) / stride, [&](Count done) {
      const Count later = i + (done + 1) * stride;
      return runs.lasts.key(later) == runs.lasts.key(i) &&
             runs.lasts.piece(later) == runs.lasts.piece(i);
    });
  }

  template <class Visit>
  RUNNEL_FN void clip(const Cell& cell, Count i, const Visit& visit) const {
    if (runs.packed_points) {
      const Key word = runs.firsts.keys[i];
      const auto offset = static_cast<unsigned>(word % chunk_keys);
      if (i == cell.begin || word != runs.firsts.keys[i - 1]) visit(offset, offset);
      return;
    }
    const Run run = runs.addition(i);
    const Key base = cell.chunk << chunk_bits;
    const Key first = greater(run.first, base);
    const Key last = lesser(run.last, base + (chunk_keys - 1));
    if (first > last || runs.firsts.piece(i) != cell.piece) return;
    visit(static_cast<unsigned>(first - base), static_cast<unsigned>(last - base));
  }
};

}  // namespace runnel::detail
