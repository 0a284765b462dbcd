// The edge of the core: turns a relation's data, of any dimensions and widths, into runs of keys.
//
// `row(key)` opens what a source point is related to, and `slots(row)` counts its runs. One is read
// in three steps, so that the loads of several can be in flight: `locate(row, slot)`, `load` of
// that, and `decode(loaded, run)`, which gives false if the run is outside the target's bounds.
#pragma once

#include "partition/kernels/walk.hpp"

namespace runnel::detail {

/// Pointers, tables and CSR, to one dimension, where source keys and array positions run together.
struct IndexReader {
  using Item = Count;
  static constexpr bool loads = true;

  struct Row {
    Count first, count;
  };

  Integers values, offsets;  ///< There are offsets only for CSR.
  Count per_row;
  Key first_key;  ///< Of the array's first row.
  Index low;
  Count span;

  [[nodiscard]] RUNNEL_FN Row row(Key key) const {
    const Count at = key - first_key;
    if (offsets.data == nullptr) return {at * per_row, per_row};
    const Index first = offsets[at];
    return {static_cast<Count>(first), static_cast<Count>(offsets[at + 1] - first)};
  }
  [[nodiscard]] RUNNEL_FN bool has_one_per_row() const {
    return offsets.data == nullptr && per_row == 1;
  }
  RUNNEL_FN static Count slots(const Row& row) { return row.count; }
  RUNNEL_FN static bool is_long(const Row& /*row*/) { return false; }
  [[nodiscard]] RUNNEL_FN Item locate(const Row& row, Count slot) const {
    prefetch(static_cast<const std::uint8_t*>(values.data) +
             (row.first + slot) * values.type.bytes);
    return row.first + slot;
  }
  [[nodiscard]] RUNNEL_FN Item load(Item position) const {
    const unsigned bytes = values.type.bytes;
    if (bytes == 8) return load_once(static_cast<const std::uint64_t*>(values.data) + position);
    if (bytes == 4) return load_once(static_cast<const std::uint32_t*>(values.data) + position);
    return values.load(position);
  }
  RUNNEL_FN bool decode(Item bits, Run& run) const {
    const Index target = values.decode(bits);
    run.first = run.last = line_key(target);
    return static_cast<Count>(target) - static_cast<Count>(low) < span;
  }
};

/// Pointers, ranges and affine maps between any dimensions.
struct BoxReader {
  using Row = Rows;
  using Item = Run;
  static constexpr bool loads = false;  ///< Opening the row has read everything.

  RelationKind kind;
  int dimensions;  ///< Of the target.
  Integers values;
  Frame source, layout, target;
  Region clip;
  AffineMap map;

  [[nodiscard]] RUNNEL_FN Rows row(Key key) const {
    const Place from = source.place(key);
    Region box{};
    if (kind == RelationKind::ranges) {
      const Count at = 2 * layout.key(from);
      box = overlap({place_at(at, 0), place_at(at + 1, 1)}, clip);
    } else {
      const Place to = kind == RelationKind::affine ? mapped(from) : place_at(layout.key(from), 0);
      const bool inside = holds(clip, to);
      box = {to, to};
      for (int axis = 0; axis < max_axes; ++axis) box.end[axis] += inside ? 1 : 0;
    }
    return {target, box};
  }
  RUNNEL_FN static Count slots(const Rows& row) { return row.count(); }
  RUNNEL_FN static bool is_long(const Rows& row) { return row.length() > short_run_keys; }
  RUNNEL_FN static Item locate(const Rows& row, Count slot) {
    if (slot >= row.count()) return {1, 0};
    return row[slot];
  }
  RUNNEL_FN static Item load(Item run) { return run; }
  RUNNEL_FN static bool decode(Item item, Run& run) {
    run = item;
    return run.first <= run.last;
  }

 private:
  [[nodiscard]] RUNNEL_FN Place place_at(Count position, Index on_unused_axes) const {
    Place place{};
    for (int axis = 0; axis < max_axes; ++axis) {
      const int used = axis - (max_axes - dimensions);
      place[axis] = used < 0 ? on_unused_axes : values[position * dimensions + used];
    }
    return place;
  }

  /// A coordinate that overflows becomes the largest Index, which is in no box.
  [[nodiscard]] RUNNEL_FN Place mapped(const Place& from) const {
    Place to{};
    for (int axis = 0; axis < max_axes; ++axis) {
      __int128 sum = map.offset[axis];
      for (int column = 0; column < max_axes; ++column) {
        sum += static_cast<__int128>(map.matrix[axis][column]) * from[column];
      }
      const auto narrowed = static_cast<Index>(sum);
      to[axis] = narrowed == sum ? narrowed : static_cast<Index>(none >> 1);
    }
    return to;
  }
};

/// Finds the first CSR row whose offsets are negative, decrease or pass the end.
struct CheckOffsets {
  Integers offsets;
  Index entries;
  Count* first_bad;

  RUNNEL_FN void operator()(Count row) const {
    const Index begin = offsets[row];
    const Index end = offsets[row + 1];
    if (begin < 0 || end < begin || end > entries) shared_min(first_bad, row);
  }
};

}  // namespace runnel::detail
