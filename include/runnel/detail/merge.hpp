// The steps of a stable merge sort, for the host and for GPUs.
//
// The order may answer anything, and differently each time. No step relies on it to stay in bounds,
// and each writes every item once, so a bad order can spoil only the order of the result.
#pragma once

#include "runnel/config.hpp"
#include "runnel/min_max.hpp"

#pragma GCC visibility push(hidden)

namespace runnel::detail {

/// A key with its value.
template <class Key, class Value>
struct SortRow {
  Key key;
  Value value;
};

template <class Order>
struct ByKey {
  template <class Row>
  RUNNEL_FN bool operator()(const Row& a, const Row& b) const {
    return less(a.key, b.key);
  }
  const Order& less;
};

/// Sorts a few items into `to`, which may equal `from`.
template <class Item, class Order>
RUNNEL_FN void insertion_sort(const Item* from, Item* to, int count, const Order& less) {
  for (int next = 0; next < count; ++next) {
    const Item item = from[next];
    int place = next;
    for (; place > 0 && less(item, to[place - 1]); --place) to[place] = to[place - 1];
    to[place] = item;
  }
}

/// Two ranges of positions to be merged. Of equal items, those of `a` go first.
template <class Count>
struct MergeInputs {
  Count a, a_end, b, b_end;
};

template <class Item, class Count, class Order>
RUNNEL_FN void merge_runs(const Item* from, MergeInputs<Count> in, Item* to, const Order& less) {
  const Item* a = from + in.a;
  const Item* b = from + in.b;
  const Item* const a_end = from + in.a_end;
  const Item* const b_end = from + in.b_end;
  while (a != a_end && b != b_end) {
    if (less(*b, *a)) {
      *to++ = *b++;
    } else {
      *to++ = *a++;
    }
  }
  while (a != a_end) *to++ = *a++;
  while (b != b_end) *to++ = *b++;
}

/// One worker's share of merging the runs [begin, middle) and [middle, end): it writes the output
/// from `first` to `past`. Its cut is the position in the first run at which its input starts.
///
/// Each piece's cut is found once and stored. Under a strict weak order, the cuts of successive
/// pieces divide both runs exactly. If any piece's do not fit, every piece must copy instead.
template <class Count>
struct MergePiece {
  /// The nth piece of `length` items, in a pass that merges runs of `width` pieces, a power of two.
  RUNNEL_FN static MergePiece of_pass(Count count, Count length, Count width, Count nth) {
    const Count pair = nth & ~(2 * width - 1);
    return {runnel::min(pair * length, count), runnel::min((pair + width) * length, count),
            runnel::min((pair + 2 * width) * length, count), runnel::min(nth * length, count),
            runnel::min((nth + 1) * length, count)};
  }

  template <class Item, class Order>
  RUNNEL_FN Count find_cut(const Item* items, const Order& less) const {
    Count low = first - runnel::min(first - begin, end - middle);
    Count high = runnel::min(first, middle);
    while (low < high) {
      const Count probe = low + (high - low) / 2;
      if (less(items[middle + (first - probe) - 1], items[probe])) {
        high = probe;
      } else {
        low = probe + 1;
      }
    }
    return low;
  }

  /// `cut` points to this piece's cut, which the next piece's follows.
  [[nodiscard]] RUNNEL_FN MergeInputs<Count> inputs(const Count* cut) const {
    const Count next_cut = past == end ? middle : cut[1];
    return {*cut, next_cut, middle + (first - *cut), middle + (past - next_cut)};
  }
  [[nodiscard]] RUNNEL_FN bool fits(const Count* cut) const {
    const MergeInputs<Count> in = inputs(cut);
    return in.a <= in.a_end && in.b <= in.b_end;
  }
  /// The inputs that make a merge copy this piece as it is.
  [[nodiscard]] RUNNEL_FN MergeInputs<Count> unmerged() const { return {first, past, past, past}; }

  Count begin, middle, end, first, past;
};

}  // namespace runnel::detail

#pragma GCC visibility pop
