// A stable merge sort on the host's cores.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "runnel/detail/algorithm.hpp"

namespace runnel::detail {

/// How many of the first `taken` items of the merge of [a, b) and [b, end) come from the former.
template <class Item, class Order>
Index taken_from_first(const Item* a, const Item* b, const Item* end, Index taken,
                       const Order& less) {
  Index low = std::max<Index>(taken - (end - b), 0);
  Index high = std::min<Index>(taken, b - a);
  while (low < high) {
    const Index middle = low + (high - low) / 2;
    if (less(b[taken - middle - 1], a[middle])) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

/// On this thread, in place. `spare` has room for as many items.
template <class Item, class Order>
void sort_slice(Item* items, Item* spare, Index count, const Order& less) {
  if constexpr (alignof(Item) <= alignof(std::max_align_t)) {
    std::stable_sort(items, items + count, less);
  } else if (count > 1) {  // The buffer of g++ 12's stable_sort is not aligned for these.
    const Index half = count / 2;
    sort_slice(items, spare, half, less);
    sort_slice(items + half, spare, count - half, less);
    std::merge(items, items + half, items + half, items + count, spare, less);
    std::copy_n(spare, count, items);
  }
}

/// `spare` has room for as many items. Returns whichever of the two holds the result.
template <class Item, class Order>
Item* sort_on_host(Item* items, Item* spare, Index count, const Order& less) {
  const auto wanted = static_cast<std::uint64_t>(std::min<Index>(count / 4096, host_concurrency()));
  const auto slices = static_cast<Index>(std::bit_ceil(wanted));
  const auto start_of = [=](Index slice) { return slice_start(count, slices, slice); };
  for_each_slice(slices, [&](Index slice) {
    const Index first = start_of(slice);
    sort_slice(items + first, spare + first, start_of(slice + 1) - first, less);
  });
  // Runs are merged in pairs, and each slice of the output is a job of its own.
  for (Index width = 1; width < slices; width *= 2) {
    for_each_slice(slices, [&](Index slice) {
      const Index pair = slice - slice % (2 * width);
      const Item* a = items + start_of(pair);
      const Item* b = items + start_of(pair + width);
      const Item* end = items + start_of(pair + 2 * width);
      const Index first = start_of(slice) - start_of(pair);
      const Index past = start_of(slice + 1) - start_of(pair);
      const Index a_first = taken_from_first(a, b, end, first, less);
      const Index a_past = taken_from_first(a, b, end, past, less);
      std::merge(a + a_first, a + a_past, b + first - a_first, b + past - a_past,
                 spare + start_of(slice), less);
    });
    std::swap(items, spare);
  }
  return items;
}

}  // namespace runnel::detail
