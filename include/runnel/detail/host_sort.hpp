// A stable merge sort on the host's cores. The standard library's sorts are not used, since a bad
// order makes them read and write out of bounds.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "runnel/detail/algorithm.hpp"
#include "runnel/detail/merge.hpp"

#pragma GCC visibility push(hidden)

namespace runnel::detail {

/// As merge_runs(), but quick where the runs are in order or in reverse order already.
template <class Item, class Order>
void merge_on_host(const Item* from, MergeInputs<Index> in, Item* to, const Order& less) {
  if (in.a == in.a_end || in.b == in.b_end || !less(from[in.b], from[in.a_end - 1])) {
    std::copy(from + in.b, from + in.b_end, std::copy(from + in.a, from + in.a_end, to));
  } else if (less(from[in.b_end - 1], from[in.a])) {
    std::copy(from + in.a, from + in.a_end, std::copy(from + in.b, from + in.b_end, to));
  } else {
    merge_runs(from, in, to, less);
  }
}

/// Sorts on this thread. The result is in `spare` if `to_spare`, and otherwise in `items`.
template <class Item, class Order>
void sort_slice(Item* items, Item* spare, Index count, bool to_spare, const Order& less) {
  constexpr Index longest_insertion = 8;
  Item* const to = to_spare ? spare : items;
  if (count <= longest_insertion) return insertion_sort(items, to, static_cast<int>(count), less);
  const Index half = count / 2;
  sort_slice(items, spare, half, !to_spare, less);
  sort_slice(items + half, spare + half, count - half, !to_spare, less);
  merge_on_host(to_spare ? items : spare, {0, half, half, count}, to, less);
}

/// Merges runs of `width` slices in pairs. Each slice of the output is a job of its own.
template <class Item, class Order>
void merge_slices(const Item* from, Item* to, Index count, Index slices, Index width,
                  const Order& less) {
  const auto piece = [=](Index slice) {
    return MergePiece<Index>::of_pass(count, (count + slices - 1) / slices, width, slice);
  };
  std::vector<Index> cuts(slices);
  for (Index slice = 0; slice < slices; ++slice) cuts[slice] = piece(slice).find_cut(from, less);
  bool all_fit = true;
  for (Index slice = 0; slice < slices; ++slice) all_fit &= piece(slice).fits(&cuts[slice]);
  for_each_slice(slices, [&](Index slice) {
    const MergePiece<Index> own = piece(slice);
    merge_on_host(from, all_fit ? own.inputs(&cuts[slice]) : own.unmerged(), to + own.first, less);
  });
}

/// Sorts in place. `spare` has room for as many items.
template <class Item, class Order>
void sort_on_host(Item* items, Item* spare, Index count, const Order& less) {
  const auto wanted = static_cast<std::uint64_t>(std::min<Index>(count / 4096, host_concurrency()));
  const auto slices = static_cast<Index>(std::bit_ceil(wanted));
  const Index length = (count + slices - 1) / slices;
  // Each pass moves the items to the other buffer, and the last must move them home.
  bool in_spare = std::countr_zero(std::bit_ceil(wanted)) % 2 == 1;
  for_each_slice(slices, [&](Index slice) {
    const Index first = std::min(slice * length, count);
    sort_slice(items + first, spare + first, std::min(length, count - first), in_spare, less);
  });
  for (Index width = 1; width < slices; width *= 2, in_spare = !in_spare) {
    merge_slices(in_spare ? spare : items, in_spare ? items : spare, count, slices, width, less);
  }
}

}  // namespace runnel::detail

#pragma GCC visibility pop
