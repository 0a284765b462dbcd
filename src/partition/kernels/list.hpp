// Every kernel. Each set of primitives compiles this list, and launches a kernel by its number.
#pragma once

#include <cstddef>
#include <type_traits>

#include "partition/kernels/labelled.hpp"
#include "partition/kernels/moves.hpp"
#include "partition/kernels/pair_cells.hpp"
#include "partition/kernels/producers.hpp"
#include "partition/kernels/sink_cells.hpp"
#include "partition/kernels/tables.hpp"
#include "partition/kernels/transposing.hpp"

namespace runnel::detail {

template <class... Kernels>
struct KernelList {
  template <class Kernel>
  static constexpr std::size_t number() {
    static_assert((std::is_same_v<Kernel, Kernels> || ...), "add the kernel to AllKernels");
    std::size_t before = 0;
    (void)((std::is_same_v<Kernel, Kernels> || (++before, false)) || ...);
    return before;
  }
};

// clang-format off
using AllKernels = KernelList<
    CheckOffsets, CountSlots<IndexReader>, CountSlots<BoxReader>, CountSegments,
    PaintLabels, ListLabels, PaintListedLabels, ListSegments, OrderNodes, ExtendReach, WriteGuide,
    PaintImage<IndexReader>, PaintImage<BoxReader>, ListImage<IndexReader>, ListImage<BoxReader>,
    ListPreimage<Labels>, ListPreimage<RunIndex>,
    EmitPreimage<IndexReader, Labels, Canvas>, EmitPreimage<IndexReader, Labels, RunList>,
    EmitPreimage<IndexReader, RunIndex, Canvas>, EmitPreimage<IndexReader, RunIndex, RunList>,
    EmitPreimage<BoxReader, Labels, Canvas>, EmitPreimage<BoxReader, Labels, RunList>,
    EmitPreimage<BoxReader, RunIndex, Canvas>, EmitPreimage<BoxReader, RunIndex, RunList>,
    TransposePreimage<Labels>, TransposePreimage<RunIndex>,
    LabelKeys<Labels>, LabelKeys<RunIndex>, TallySections, MeasureLabelled,
    WriteLight<LabelledCells>, WriteLabelled,
    EmitFolded<Canvas>, EmitFolded<RunList>, EmitColorEdges,
    FindListedPieces, CountSortedCells, ListSortedCells, CountPairCells, ListPairCells,
    MeasureLight<SortedCells>, MeasureLight<PairCells>,
    MeasureHeavy<CanvasCells>, MeasureHeavy<SortedCells>, MeasureHeavy<PairCells>,
    WriteLight<CanvasCells>, WriteLight<SortedCells>, WriteLight<PairCells>,
    WriteHeavy<CanvasCells>, WriteHeavy<SortedCells>, WriteHeavy<PairCells>,
    FindPieces, SelectKeys, WritePoints, StitchTiles, MoveByIndex, MoveByPoint>;
// clang-format on

}  // namespace runnel::detail
