// A stable merge sort on a GPU. Only a GPU's compiler compiles this.
//
// CUB's merge sort trusts the cuts that it finds with the order, so a bad order makes it duplicate
// items and index out of bounds. This one checks the cuts, as merge.hpp describes. A block sorts a
// tile in shared memory, and then passes merge ever longer runs, with a block for each tile.
#pragma once

#include <utility>

#include "runnel/detail/gpu_sort_support.hpp"
#include "runnel/detail/merge.hpp"

#pragma GCC visibility push(hidden)

namespace runnel::detail {

template <class Key>
struct SortRow<Key, Nothing> {
  Key key;
};

/// Keys and their values in global memory.
template <class Key, class Value>
struct SortColumns {
  using Row = SortRow<Key, Value>;
  static constexpr bool has_values = !std::is_same_v<Value, Nothing>;
  /// Two tiles must fit in 48 KiB. An odd number spreads threads over the banks of shared memory.
  static constexpr int rows_per_thread = sizeof(Row) <= 4    ? 11
                                         : sizeof(Row) <= 8  ? 7
                                         : sizeof(Row) <= 16 ? 5
                                                             : 2;
  static constexpr int tile = rows_per_thread * sort_threads;

  __device__ Row load(Index at) const {
    if constexpr (has_values) {
      return {keys[at], values[at]};
    } else {
      return {keys[at]};
    }
  }
  __device__ void store(Index at, const Row& row) const {
    keys[at] = row.key;
    if constexpr (has_values) values[at] = row.value;
  }

  Key* keys;
  Value* values;
};

constexpr std::size_t widest_tiled_row = 32;

/// Every thread of the block calls this, and may read all of `to` afterwards.
template <class Row, class Order>
__device__ void merge_in_block(const Row* from, Row* to, const MergePiece<int>& piece,
                               const Order& less) {
  __shared__ int cuts[sort_threads];
  int* const cut = cuts + threadIdx.x;
  *cut = piece.find_cut(from, less);
  __syncthreads();
  const bool all_fit = __syncthreads_and(piece.fits(cut)) != 0;
  merge_runs(from, all_fit ? piece.inputs(cut) : piece.unmerged(), to + piece.first, less);
  __syncthreads();
}

/// `to` may equal `from`. It also clears `misfit` for the passes that follow.
template <class Columns, class Order>
RUNNEL_SORT_KERNEL void sort_tiles(Columns from, Columns to, Index count, int* misfit, Order less) {
  using Row = typename Columns::Row;
  constexpr int each = Columns::rows_per_thread;
  __shared__ alignas(Row) std::byte memory[2 * Columns::tile * sizeof(Row)];
  Row* rows = reinterpret_cast<Row*>(memory);
  Row* spare = rows + Columns::tile;
  const int thread = static_cast<int>(threadIdx.x);
  const Index start = Index{blockIdx.x} * Columns::tile;
  const auto length = static_cast<int>(runnel::min<Index>(Columns::tile, count - start));
  if (stride_start() == 0) *misfit = 0;

  for (int i = thread; i < length; i += sort_threads) rows[i] = from.load(start + i);
  __syncthreads();
  const ByKey<Order> by_key{less};
  const int first = runnel::min(thread * each, length);
  insertion_sort(rows + first, rows + first, runnel::min(each, length - first), by_key);
  __syncthreads();
  for (int width = 1; width * each < length; width *= 2) {
    merge_in_block(rows, spare, MergePiece<int>::of_pass(length, each, width, thread), by_key);
    Row* const merged = spare;
    spare = rows;
    rows = merged;
  }
  for (int i = thread; i < length; i += sort_threads) to.store(start + i, rows[i]);
}

/// A pass that merges runs of `width` tiles in pairs.
struct TilePass {
  __device__ MergePiece<Index> piece(Index nth) const {
    return MergePiece<Index>::of_pass(count, tile, width, nth);
  }

  Index count, tile, tiles, width;
  Index* cuts;  ///< One for each tile.
  int* misfit;  ///< Set once any cuts have not fitted. From then on the passes only copy.
};

template <class Key, class Order>
RUNNEL_SORT_KERNEL void find_tile_cuts(const Key* keys, TilePass pass, Order less) {
  for (Index nth = stride_start(); nth < pass.tiles; nth += stride_length()) {
    pass.cuts[nth] = pass.piece(nth).find_cut(keys, less);
  }
}

template <class Pass>
RUNNEL_SORT_KERNEL void check_tile_cuts(Pass pass) {
  for (Index nth = stride_start(); nth < pass.tiles; nth += stride_length()) {
    if (!pass.piece(nth).fits(pass.cuts + nth)) atomicExch(pass.misfit, 1);
  }
}

template <class Columns, class Order>
RUNNEL_SORT_KERNEL void merge_tiles(Columns from, Columns to, TilePass pass, Order less) {
  using Row = typename Columns::Row;
  constexpr int each = Columns::rows_per_thread;
  __shared__ alignas(Row) std::byte memory[2 * Columns::tile * sizeof(Row)];
  Row* const rows = reinterpret_cast<Row*>(memory);
  Row* const merged = rows + Columns::tile;
  const int thread = static_cast<int>(threadIdx.x);
  const MergePiece<Index> piece = pass.piece(blockIdx.x);
  const MergeInputs<Index> in =
      *pass.misfit == 0 ? piece.inputs(pass.cuts + blockIdx.x) : piece.unmerged();
  const auto middle = static_cast<int>(in.a_end - in.a);
  const auto length = static_cast<int>(piece.past - piece.first);

#pragma unroll
  for (int round = 0; round < each; ++round) {
    const int i = round * sort_threads + thread;
    if (i < length) rows[i] = from.load(i < middle ? in.a + i : in.b + (i - middle));
  }
  __syncthreads();
  const MergePiece<int> own{0, middle, length, runnel::min(thread * each, length),
                            runnel::min((thread + 1) * each, length)};
  merge_in_block(rows, merged, own, ByKey<Order>{less});
  for (int i = thread; i < length; i += sort_threads) to.store(piece.first + i, merged[i]);
}

template <class Key, class Value, class Order>
GpuError sort_in_tiles(SortColumns<Key, Value> data, Index count, const Order& less,
                       ScratchLayout& scratch, NativeStream stream) {
  using Columns = SortColumns<Key, Value>;
  const Index tiles = (count + Columns::tile - 1) / Columns::tile;
  Columns sorted = data;
  Columns spare{scratch.take<Key>(count), scratch.take<Value>(count)};
  TilePass pass{count, Columns::tile, tiles, 1, scratch.take<Index>(tiles), scratch.take<int>(1)};
  if (scratch.is_measuring()) return gpu_success;

  // Each pass moves the rows to the other buffer, and the last must move them home.
  for (Index width = 1; width < tiles; width *= 2) std::swap(sorted, spare);
  const auto blocks = static_cast<unsigned>(tiles);
  sort_tiles<<<blocks, sort_threads, 0, stream>>>(data, sorted, count, pass.misfit, less);
  for (; pass.width < tiles && peek_last_error() == gpu_success; pass.width *= 2) {
    find_tile_cuts<<<striding_blocks(tiles), sort_threads, 0, stream>>>(sorted.keys, pass, less);
    if (peek_last_error() != gpu_success) break;
    check_tile_cuts<<<striding_blocks(tiles), sort_threads, 0, stream>>>(pass);
    if (peek_last_error() != gpu_success) break;
    merge_tiles<<<blocks, sort_threads, 0, stream>>>(sorted, spare, pass, less);
    std::swap(sorted, spare);
  }
  return peek_last_error();
}

template <class Key, class Order>
struct ByKeyAt {
  __device__ bool operator()(Index a, Index b) const { return less(keys[a], keys[b]); }
  const Key* keys;
  Order less;
};

template <class Position>
RUNNEL_SORT_KERNEL void list_positions(Position* positions, Index count) {
  for (Index i = stride_start(); i < count; i += stride_length()) positions[i] = i;
}

template <class Columns>
RUNNEL_SORT_KERNEL void gather_rows(Columns from, Columns to, const Index* positions, Index count) {
  for (Index i = stride_start(); i < count; i += stride_length()) {
    to.store(i, from.load(positions[i]));
  }
}

/// For rows that are too wide for shared memory: sorts their positions, and then moves each once.
template <class Key, class Value, class Order>
GpuError sort_by_position(SortColumns<Key, Value> data, Index count, const Order& less,
                          ScratchLayout& scratch, NativeStream stream) {
  const SortColumns<Key, Value> spare{scratch.take<Key>(count), scratch.take<Value>(count)};
  Index* const positions = scratch.take<Index>(count);
  const unsigned blocks = striding_blocks(count);
  if (!scratch.is_measuring()) {
    list_positions<<<blocks, sort_threads, 0, stream>>>(positions, count);
    if (peek_last_error() != gpu_success) return peek_last_error();
  }
  GpuError error = sort_in_tiles(SortColumns<Index, Nothing>{positions, nullptr}, count,
                                 ByKeyAt<Key, Order>{data.keys, less}, scratch, stream);
  if (error != gpu_success || scratch.is_measuring()) return error;
  gather_rows<<<blocks, sort_threads, 0, stream>>>(data, spare, positions, count);
  error = peek_last_error();
  if (error == gpu_success) error = copy_back(data.keys, spare.keys, count, stream);
  return error == gpu_success ? copy_back(data.values, spare.values, count, stream) : error;
}

template <class Key, class Value, class Order>
GpuError merge_sort_on_gpu(Key* keys, Value* values, Index count, const Order& less,
                           ScratchLayout& scratch, NativeStream stream) {
  const SortColumns<Key, Value> data{keys, values};
  if constexpr (sizeof(SortRow<Key, Value>) <= widest_tiled_row) {
    return sort_in_tiles(data, count, less, scratch, stream);
  } else {
    return sort_by_position(data, count, less, scratch, stream);
  }
}

}  // namespace runnel::detail

#pragma GCC visibility pop
