// Lines up the entries of two tables for a set operation.
//
// The left table drives: a unit is one of its entries or, for a union, also the gap before one.
// Each unit finds the right entries that it meets, so the cost follows the result, and a span of
// full chunks costs no more than the entries that cut it.
#pragma once

#include "partition/kernels/team.hpp"
#include "runnel/detail/raw_partitioning.hpp"

namespace runnel::detail {

struct Position {
  Count piece;
  Key chunk;

  RUNNEL_FN bool operator<(const Position& other) const {
    return piece != other.piece ? piece < other.piece : chunk < other.chunk;
  }
};

/// A table, or a table of one piece that stands for every piece. Items number the entries of all
/// the pieces that it stands for.
struct PairedTable {
  TableView table;
  bool repeated;

  [[nodiscard]] RUNNEL_FN Count entry(Count item) const {
    return repeated ? item % table.size : item;
  }
  [[nodiscard]] RUNNEL_FN Position begin(Count item) const {
    return {repeated ? item / table.size : table.piece(item), table.entries[entry(item)].chunk};
  }
  [[nodiscard]] RUNNEL_FN Position end(Count item) const {
    return {begin(item).piece, table.end_chunk(entry(item))};
  }
  [[nodiscard]] RUNNEL_FN bool is_full(Count item) const {
    return table.entries[entry(item)].encoding == Encoding::full;
  }

  [[nodiscard]] RUNNEL_FN Count first_ending_after(Position at) const {
    const auto ends_by = [&](Count i) {
      const Position end{repeated ? at.piece : table.piece(i), table.end_chunk(i)};
      return !(at < end);
    };
    return (repeated ? at.piece * table.size : 0) + bisect(Count{0}, table.size, ends_by);
  }
};

/// One cell of the result, from an entry of each table, either of which may be `none`.
struct PairCell {
  Count piece;
  Key chunk;
  Count full_chunks;
  Count left, right;
};

struct Pairing {
  SetOperation operation;
  PairedTable left, right;
  Count pieces;
  /// If not `none`, left piece k is paired with right piece (k >> sibling_shift) - 1 where that is
  /// even, and otherwise with nothing. Only for a difference.
  Count sibling_shift;

  struct Unit {
    Position begin, end;
    Count item;         ///< Of the left table; `none` for a gap.
    Count first, past;  ///< The right items that it meets.
  };

  [[nodiscard]] RUNNEL_FN Count left_items() const {
    return left.table.size * (left.repeated ? pieces : 1);
  }
  [[nodiscard]] RUNNEL_FN Count units() const {
    return operation == SetOperation::unite ? 2 * left_items() + 1 : left_items();
  }

  [[nodiscard]] RUNNEL_FN Unit unit(Count number) const {
    const bool with_gaps = operation == SetOperation::unite;
    const Count item = with_gaps ? number / 2 : number;
    Unit found{};
    found.item = with_gaps && number % 2 == 0 ? none : item;
    found.end.piece = pieces;
    if (found.item != none) {
      found.begin = left.begin(item);
      found.end = left.end(item);
    } else {
      if (item > 0) found.begin = left.end(item - 1);
      if (item < left_items()) found.end = left.begin(item);
    }
    Position from = found.begin, to = found.end;
    if (!(from < to)) return found;
    if (sibling_shift != none) {
      if ((from.piece >> sibling_shift) % 2 == 0) return found;
      from.piece = to.piece = (from.piece >> sibling_shift) - 1;
    }
    const Count items = right.table.size * (right.repeated ? pieces : 1);
    found.first = right.first_ending_after(from);
    found.past = gallop(found.first, items, [&](Count i) { return right.begin(i) < to; });
    return found;
  }

  [[nodiscard]] RUNNEL_FN Count cells(const Unit& unit) const {
    const Count met = unit.past - unit.first;
    if (unit.item == none || operation == SetOperation::intersect) return met;
    return operation == SetOperation::subtract && left.is_full(unit.item) ? 2 * met + 1 : 1;
  }

  [[nodiscard]] RUNNEL_FN PairCell cell(const Unit& unit, Count number) const {
    const Count own = unit.item == none ? none : left.entry(unit.item);
    const Count piece = unit.begin.piece;
    if (unit.item != none && !left.is_full(unit.item)) {
      return {piece, unit.begin.chunk, 0, own,
              unit.first < unit.past ? right.entry(unit.first) : none};
    }
    if (unit.item != none && operation == SetOperation::unite) {
      return {piece, unit.begin.chunk, unit.end.chunk - unit.begin.chunk, none, none};
    }
    if (operation == SetOperation::subtract) {
      // What is left between the right entries, and each of those, in turn.
      const Count item = unit.first + number / 2;
      if (number % 2 == 1) {
        if (right.is_full(item)) return {piece, 0, 0, none, none};
        return {piece, right.begin(item).chunk, 0, own, right.entry(item)};
      }
      const Key from = item == unit.first ? unit.begin.chunk : right.end(item - 1).chunk;
      const Key to = item == unit.past ? unit.end.chunk : right.begin(item).chunk;
      return {piece, from, to > from ? to - from : 0, none, none};
    }
    // The part of a right entry that lies in a gap or in a full span.
    const Count item = unit.first + number;
    const Position from = greater(right.begin(item), unit.begin);
    if (!right.is_full(item)) return {from.piece, from.chunk, 0, own, right.entry(item)};
    return {from.piece, from.chunk, lesser(right.end(item), unit.end).chunk - from.chunk, none,
            none};
  }
};

struct CountPairCells {
  Pairing pairing;
  Count first_unit;
  Count* counts;

  RUNNEL_FN void operator()(Count i) const {
    counts[i] = pairing.cells(pairing.unit(first_unit + i));
  }
};

struct ListPairCells {
  Pairing pairing;
  Count first_unit, units;
  const Count* starts;
  Count first_cell;
  PairCell* cells;

  RUNNEL_FN void operator()(Count i) const {
    const Count number = first_cell + i;
    const Count unit = bisect(Count{1}, units, [&](Count u) { return starts[u] <= number; }) - 1;
    cells[i] = pairing.cell(pairing.unit(first_unit + unit), number - starts[unit]);
  }
};

}  // namespace runnel::detail
