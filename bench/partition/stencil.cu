// Image and preimage for a 27-point stencil: as CSR in one dimension, and as ranges in three.

#include "partition/mesh.hpp"
#include "partition/radix_sort.hpp"

namespace bench {
namespace {

using runnel::Box;
using runnel::Point;
using runnel::View;

constexpr Index side = 156;
constexpr Index cells = side * side * side;
constexpr Index line_entries = 3 * side - 2;  // Its cube is just over 1e8.
constexpr Index pieces = 64;

RUNNEL_FN Point<3> cell_at(Index row) {
  return {row / (side * side), row / side % side, row % side};
}
RUNNEL_FN Point<3> cell_at(const Point<3>& cell) { return cell; }

RUNNEL_FN Box<3> neighbours(const Point<3>& cell) {
  Box<3> box{cell, cell};
  for (int axis = 0; axis < 3; ++axis) {
    box.begin[axis] -= cell[axis] > 0 ? 1 : 0;
    box.end[axis] += cell[axis] + 1 < side ? 2 : 1;
  }
  return box;
}

template <class Visit>
RUNNEL_FN void for_each_row(const Box<3>& box, const Visit& visit) {
  for (Index i = box.begin[0]; i < box.end[0]; ++i) {
    for (Index j = box.begin[1]; j < box.end[1]; ++j) {
      for (Index k = box.begin[2]; k < box.end[2]; ++k) visit((i * side + j) * side + k);
    }
  }
}

struct Assemble {
  View<Index> offsets, columns;
  View<Box<3>> boxes;

  RUNNEL_FN void operator()(Index row) const {
    const Point<3> cell = cell_at(row);
    const Box<3> box = neighbours(cell);
    Index entry = 0, later = 1;
    for (int axis = 2; axis >= 0; --axis, later *= line_entries) {
      const Index before = 3 * cell[axis] - (cell[axis] > 0 ? 1 : 0);
      entry = before * later + (box.end[axis] - box.begin[axis]) * entry;
    }
    boxes[row] = box;
    offsets[row] = entry;
    for_each_row(box, [&](Index column) { columns[entry++] = column; });
    if (row + 1 == cells) offsets[cells] = entry;
  }
};

/// The stencil is symmetric, so this is both the image and the preimage of a range of rows.
struct Touches {
  Index begin, end;

  template <class Cell>
  RUNNEL_FN bool operator()(const Cell& cell) const {
    bool found = false;
    for_each_row(neighbours(cell_at(cell)), [&](Index row) { found |= begin <= row && row < end; });
    return found;
  }
};

template <int N>
Measurement measure_stencil(bool forward) {
  const runnel::Queue queue(gpu());
  const runnel::Array<Index> offsets(cells + 1);
  const runnel::Array<Index> columns(line_entries * line_entries * line_entries);
  const runnel::Array<Box<3>> boxes(cells);
  queue.parallel_for(cells, Assemble{offsets.overwrite(), columns.overwrite(), boxes.overwrite()});

  runnel::IndexSpace<N> grid;
  runnel::Relation<N, N> stencil;
  if constexpr (N == 1) {
    grid = Box<>{0, cells};
    stencil = csr(offsets, columns);
  } else {
    grid = Box<3>{{0, 0, 0}, {side, side, side}};
    stencil = ranges(runnel::Field{boxes, grid.bounds()});
  }
  const runnel::Partition<N> blocks = partition_equally(grid, pieces);
  runnel::Partition<N> result;
  const auto round = [&] {
    result = {};
    return 1e3 * seconds([&] {
             result = forward ? image(stencil, blocks, grid) : preimage(stencil, blocks, grid);
             result.ready().wait();
           });
  };
  const Measurement measured = alternate(7, round, radix_sort_baseline());
  for (Index k = 0; k < pieces; ++k) {
    require_set(queue, result[k], grid, Touches{k * cells / pieces, (k + 1) * cells / pieces});
  }
  return measured;
}

template <int N>
Case stencil_case(const std::string& name, bool forward) {
  return {"partition.gpu." + name + (forward ? ".image" : ".preimage"),
          "ms",
          1.0,
          "a 27-point stencil of 1e8 entries in 64 equal pieces, from the call until the result is "
          "ready, against one CUB radix sort of 1e8 64-bit keys",
          Needs::gpu,
          [=] { return measure_stencil<N>(forward); }};
}

const Registration registration({stencil_case<1>("csr", true), stencil_case<1>("csr", false),
                                 stencil_case<3>("ranges", true),
                                 stencil_case<3>("ranges", false)});

}  // namespace
}  // namespace bench
