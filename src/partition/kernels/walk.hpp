// Shares out the points of a table, and the work that hangs on each, evenly among lanes.
#pragma once

#include <utility>

#include "partition/kernels/team.hpp"

namespace runnel::detail {

/// Finds the points of rising ranks.
class RankCursor {
 public:
  RUNNEL_FN explicit RankCursor(const TableView& table) : table_(table) {}

  RUNNEL_FN Key seek(Count rank) {
    if (rank < run_end_) return run_origin_ + rank;
#ifndef RUNNEL_ON_GPU
    // A CPU's lane takes one rank after another, so it can step along the word of a bitmap.
    if (rank == next_in_word_ && later_bits_ != 0) {
      ++next_in_word_;
      return word_base_ + lowest_bit(std::exchange(later_bits_, later_bits_ & (later_bits_ - 1)));
    }
#endif
    if (rank - before_ >= chunk_.points) {
      const auto precedes = [&](Count i) { return table_.points_before(i) <= rank; };
      next_ = next_ == 0 ? bisect(Count{1}, table_.size, precedes)
                         : gallop(next_, table_.size, precedes);
      before_ = table_.points_before(next_ - 1);
      chunk_ = table_.chunk(next_ - 1);
      base_ = table_.first_key(next_ - 1);
      piece_ = static_cast<unsigned>(table_.piece(next_ - 1));
      hint_ = 0;
    }
    if (chunk_.encoding == Encoding::offsets) return base_ + chunk_.halves()[rank - before_];
    const Key key = base_ + chunk_.select(rank - before_, hint_);
    if (chunk_.encoding != Encoding::bitmap) {
      run_origin_ = key - rank;
      run_end_ =
          before_ + (chunk_.encoding == Encoding::full ? chunk_.points : chunk_.before_run(hint_));
    }
#ifndef RUNNEL_ON_GPU
    if (chunk_.encoding == Encoding::bitmap) {
      const Key offset = key - base_;
      word_base_ = key - offset % 64;
      later_bits_ = chunk_.payload[offset / 64] & (~Word{1} << offset % 64);
      next_in_word_ = rank + 1;
    }
#endif
    return key;
  }

  /// Whether the points from the last one found up to this rank are one run of keys.
  [[nodiscard]] RUNNEL_FN bool runs_through(Count rank) const { return rank < run_end_; }
  /// Of the last point found.
  [[nodiscard]] RUNNEL_FN Count piece() const { return piece_; }

 private:
  const TableView& table_;
  Chunk chunk_{};
  Count next_ = 0, before_ = 0;
  Key base_ = 0;
  Count run_end_ = 0;  ///< Up to this rank, a key is its rank plus `run_origin_`.
  Key run_origin_ = 0;
  unsigned piece_ = 0, hint_ = 0;
  [[maybe_unused]] Word later_bits_ =
      0;  ///< Of the last point's word. The lowest has the rank `next_in_word_`.
  [[maybe_unused]] Count next_in_word_ = 0;
  [[maybe_unused]] Key word_base_ = 0;
};

/// Units of work, each of some slots, and the slots that one launch takes.
struct Slots {
  Count units;
  Count width;          ///< The slots of every unit, or 0 if there are `starts`.
  const Count* starts;  ///< The first slot of each unit, and then the end.
  Count begin, end;

  [[nodiscard]] RUNNEL_FN Count first_of(Count strip) const { return begin + strip * strip_slots; }
  [[nodiscard]] RUNNEL_FN unsigned size_of(Count strip) const {
    return static_cast<unsigned>(lesser(end - first_of(strip), strip_slots));
  }

  /// Finds the units of rising slots.
  class Cursor {
   public:
    /// Calls `enter(unit)` if the slot is in a new unit, and returns its place in the unit.
    template <class Enter>
    RUNNEL_FN Count seek(const Slots& slots, Count slot, const Enter& enter) {
      if (slots.width == 1) {
        enter(slot);
        return 0;
      }
      if (slot >= past_) {
        if (slots.starts == nullptr) {
          next_ = slot / slots.width + 1;
          past_ = next_ * slots.width;
          first_ = past_ - slots.width;
        } else {
          const auto precedes = [&](Count unit) { return slots.starts[unit] <= slot; };
          next_ = next_ == 0 ? bisect(Count{1}, slots.units, precedes)
                             : gallop(next_, slots.units, precedes);
          first_ = slots.starts[next_ - 1];
          past_ = slots.starts[next_];
        }
        enter(next_ - 1);
      }
      return slot - first_;
    }

   private:
    Count next_ = 0, first_ = 0, past_ = 0;
  };

  /// Calls `enter(unit)` whenever this lane comes to a new unit, and `visit(slot within the unit)`.
  template <class Team, class Enter, class Visit>
  RUNNEL_FN void walk(Count strip, const Team& team, const Enter& enter, const Visit& visit) const {
    Cursor cursor;
    for (unsigned i = team.lane(); i < size_of(strip); i += Team::width) {
      visit(cursor.seek(*this, first_of(strip) + i, enter));
    }
  }
};

/// The units are consecutive points of a table.
struct PointWalk {
  TableView table;
  Count first_rank;
  Slots slots;
};

/// Longer runs than this are not painted on a canvas, whose cost would follow their length.
inline constexpr Count short_run_keys = 4096;

/// Writes the slots of each point, for a scan, and sets the flags that apply.
template <class Reader>
struct CountSlots : TeamKernel {
  enum Flag : Count { long_runs = 1, too_many = 2 };

  PointWalk points;  ///< Of one slot each.
  Reader reader;
  Count* counts;
  Count* flags;
  Count most;  ///< For one point, so that the scan cannot overflow.

  template <class Team>
  RUNNEL_FN void operator()(Count strip, const Team& team) const {
    RankCursor cursor(points.table);
    const auto count = [&](Count unit) {
      const auto row = reader.row(cursor.seek(points.first_rank + unit));
      const Count slots = reader.slots(row);
      counts[unit] = slots;
      if (reader.is_long(row)) shared_or(flags, long_runs);
      if (slots > most) shared_or(flags, too_many);
    };
    points.slots.walk(strip, team, count, [](Count) {});
  }
};

/// The units are the entries of a table, and the slots their segments.
struct SegmentWalk {
  TableView table;
  Slots slots;

  /// Calls `visit(slot, piece, run)`.
  template <class Team, class Visit>
  RUNNEL_FN void walk(Count strip, const Team& team, const Visit& visit) const {
    Count entry = 0;
    Chunk chunk{};
    unsigned hint = 0;
    const auto enter = [&](Count unit) {
      entry = unit;
      chunk = table.chunk(unit);
      hint = 0;
    };
    slots.walk(strip, team, enter, [&](Count segment) {
      const auto number = static_cast<unsigned>(segment);
      Run run{0, chunk.points - 1};
      if (chunk.encoding == Encoding::runs) {
        run = {chunk.run_first(number), chunk.run_last(number)};
      } else if (chunk.encoding != Encoding::full) {
        run.first = run.last = chunk.select(segment, hint);
      }
      const Key base = table.first_key(entry);
      visit(slots.starts[entry] + segment, table.piece(entry),
            Run{base + run.first, base + run.last});
    });
  }
};

struct CountSegments {
  TableView table;
  Count* counts;
  Count* long_runs;

  RUNNEL_FN void operator()(Count entry) const {
    const Chunk chunk = table.chunk(entry);
    counts[entry] = chunk.segments();
    if (chunk.points > chunk_keys) shared_or(long_runs, 1);
  }
};

}  // namespace runnel::detail
