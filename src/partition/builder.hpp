// Builds tables from cells, as many cells at a time as the scratch allows.
#pragma once

#include <algorithm>
#include <vector>

#include "partition/workspace.hpp"

namespace runnel::detail {

/// Tables of the same pieces, without directories, that share no chunk of any piece.
using Tiles = std::vector<TablePointer>;

/// The scratch for a cell's sums and its entry.
inline constexpr std::size_t cell_bytes = 64;
/// The scratch that a build needs besides: a window for payloads, and a margin on each side of it.
inline constexpr std::size_t build_bytes = std::size_t{40} << 10;

/// Up to this many cells, asking each whether it is heavy costs less than listing those that are.
inline constexpr Count few_cells = 16384;

template <class Cells>
void measure_cells(Workspace& work, const Cells& cells, CellSums& sums) {
  if constexpr (!Cells::all_heavy) {
    if (sums.count > few_cells) {
      sums.heavy = work.take<std::uint32_t>(sums.count);
      sums.heavy_count = work.take_counter();
    }
    work.run(MeasureLight<Cells>{cells, sums}, sums.count);
  }
  work.run(MeasureHeavy<Cells>{{}, cells, sums}, sums.count);
}

inline void measure_cells(Workspace& work, const LabelledCells& cells, CellSums& sums) {
  work.run(MeasureLabelled{{}, cells, sums}, sums.count);
}

template <class Cells>
void write_cells(Workspace& work, const Cells& cells, const CellSums& sums, Entry* entries,
                 PayloadWindow window) {
  work.run(WriteLight<Cells>{cells, sums, entries, window}, sums.count + 1);
  if constexpr (std::is_same_v<Cells, LabelledCells>) {
    work.run(WriteLabelled{{}, cells, sums, window}, cells.chunks * chunk_sections);
  } else {
    work.run(WriteHeavy<Cells>{{}, cells, sums, window}, sums.count);
  }
}

/// Passes a table through the scratch, one window of its payload at a time.
template <class Cells>
TablePointer write_cells_to_host(Workspace& work, const Cells& cells, const CellSums& sums,
                                 const Frame& frame, TableSize size) {
  TablePointer table = work.host().try_result(frame, size);
  auto* entries = work.take<Entry>(size.entries + 1);
  const Count margins = Count{2} * bitmap_words;
  const Count step = std::min(size.words, (work.available() - scratch_alignment) / 8 - margins);
  Word* staged = work.take<Word>(step + margins) + bitmap_words;
  Count begin = 0;
  do {
    const Count end = std::min(begin + step, size.words);
    write_cells(work, cells, sums, entries, {staged, begin, end});
    work.copy_out(table->payload() + begin, staged, (end - begin) * sizeof(Word));
    begin = end;
  } while (begin < size.words);
  work.copy_out(table->entries(), entries, (size.entries + 1) * sizeof(Entry));
  return table;
}

/// Cells must be in order of piece and chunk. The device may be at work until the tiles are
/// stitched.
template <class Cells>
void build_tiles(Workspace& work, const Cells& cells, Count count, const Frame& frame,
                 Tiles& tiles) {
  const std::size_t room = std::max(work.available(), build_bytes + cell_bytes) - build_bytes;
  const Count step = std::min(room / cell_bytes, CellSums::max_cells);
  for (Count first = 0; first < count; first += step) {
    TablePointer table;  // Outlives the scope, which waits for the kernels if one throws.
    const Workspace::Scope scope(work);
    work.count_tile();
    const Count taken = std::min(step, count - first);
    CellSums sums{first, taken, work.take<Tally>(taken), work.take<Count>(2 * taken + 1)};
    measure_cells(work, cells, sums);
    work.scan(sums.sums, 2 * taken);

    const Count end = work.read(sums.sums + taken);
    const TableSize size{end >> CellSums::word_bits, end & bits_below(CellSums::word_bits)};
    if (size.entries == 0) continue;
    table = work.try_result(frame, size);
    if (table) {
      write_cells(work, cells, sums, table->entries(), {table->payload(), 0, size.words});
    } else {
      table = write_cells_to_host(work, cells, sums, frame, size);
    }
    tiles.push_back(table);
  }
}

}  // namespace runnel::detail
