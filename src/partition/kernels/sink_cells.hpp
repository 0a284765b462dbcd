// The cells of a canvas, and of a sorted list of runs.
#pragma once

#include "partition/kernels/building.hpp"
#include "partition/kernels/sinks.hpp"

namespace runnel::detail {

struct CanvasCells {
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
  RUNNEL_FN void paint(const Cell& cell, const Team& team) const {
    // Loading a batch before storing any of it keeps that many loads in flight.
    constexpr unsigned batch = 16;
    for (unsigned first = team.lane(); first < chunk_words; first += batch * Team::width) {
      Word words[batch];
      for (unsigned i = 0; i < batch; ++i) words[i] = cell.bits[first + i * Team::width];
      for (unsigned i = 0; i < batch; ++i) team.bits()[first + i * Team::width] = words[i];
    }
    team.sync();
  }
};

/// Runs whose first and last keys have both been sorted by piece and key.
struct SortedRuns {
  KeyList firsts, lasts;
  Count size;
  Count pieces;  ///< Runs of later pieces are ignored.

  [[nodiscard]] RUNNEL_FN bool continues_piece(Count i) const {
    return i > 0 && firsts.piece(i - 1) == firsts.piece(i);
  }

  /// What run `i` adds to those before it. Its first key is past its last if that is nothing.
  [[nodiscard]] RUNNEL_FN Run addition(Count i) const {
    const Key first = firsts.key(i);
    return {continues_piece(i) ? greater(first, lasts.key(i - 1) + 1) : first, lasts.key(i)};
  }

  enum Part : unsigned { head, middle, tail };

  /// Calls `visit(part)` for each cell that begins in run `i`.
  template <class Visit>
  RUNNEL_FN void each_cell(Count i, const Visit& visit) const {
    const Run run = addition(i);
    if (run.first > run.last || firsts.piece(i) >= pieces) return;
    const Key chunk = run.first >> chunk_bits;
    if (!continues_piece(i) || lasts.key(i - 1) >> chunk_bits != chunk) visit(head);
    if (run.last >> chunk_bits > chunk + 1) visit(middle);
    if (run.last >> chunk_bits > chunk) visit(tail);
  }
};

struct CountSortedCells {
  SortedRuns runs;
  Count* counts;

  RUNNEL_FN void operator()(Count i) const {
    Count cells = 0;
    runs.each_cell(i, [&](SortedRuns::Part) { ++cells; });
    counts[i] = cells;
  }
};

/// A cell's origin is its first run times 4, plus the part. One more origin ends the list.
struct ListSortedCells {
  SortedRuns runs;
  const Count* starts;
  std::uint32_t* origins;

  RUNNEL_FN void operator()(Count i) const {
    std::uint32_t* origin = origins + starts[i];
    const auto add = [&](unsigned part) { *origin++ = static_cast<std::uint32_t>(i * 4 + part); };
    i == runs.size ? add(0) : runs.each_cell(i, add);
  }
};

struct SortedCells {
  static constexpr bool all_heavy = false;
  static constexpr Count max_runs = (Count{1} << 30) - 1;

  struct Cell : CellHead {
    Count begin, end;  ///< The runs that may reach into the cell.
  };

  SortedRuns runs;
  const std::uint32_t* origins;

  [[nodiscard]] RUNNEL_FN Cell cell(Count i) const {
    const Count begin = origins[i] / 4;
    const Count end = lesser(Count{origins[i + 1] / 4 + 1}, runs.size);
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

  template <class Team>
  RUNNEL_FN void paint(const Cell& cell, const Team& team) const {
    clear_bitmap(team);
    for (Count i = cell.begin + team.lane(); i < cell.end; i += Team::width) {
      clip(cell, i, [&](unsigned first, unsigned last) { paint_range(team, first, last, true); });
    }
    team.sync();
  }

 private:
  template <class Visit>
  RUNNEL_FN void clip(const Cell& cell, Count i, const Visit& visit) const {
    const Run run = runs.addition(i);
    const Key base = cell.chunk << chunk_bits;
    const Key first = greater(run.first, base);
    const Key last = lesser(run.last, base + (chunk_keys - 1));
    if (first > last || runs.firsts.piece(i) != cell.piece) return;
    visit(static_cast<unsigned>(first - base), static_cast<unsigned>(last - base));
  }
};

}  // namespace runnel::detail
