// Hands an operation its input sets in batches that fit the scratch.
#pragma once

#include <algorithm>
#include <functional>

#include "core/errors.hpp"
#include "index/sets.hpp"
#include "partition/workspace.hpp"

namespace runnel::detail {

/// Copies entries of a table on the host, and their payloads, into scratch.
TableView stage(Workspace& work, const TableView& on_host);

/// Consecutive entries of a table, in the workspace's memory.
struct Slice {
  TableView table;
  Count first_rank;  ///< Among the points of all the pieces.
  Count points;

  [[nodiscard]] PointWalk walk() const { return {table, 0, {points, 1, nullptr, 0, points}}; }
};

/// There is one slice unless the table has to pass through the scratch.
void for_each_slice(Workspace& work, const Sets& sets,
                    const std::function<void(const Slice&)>& visit);

void for_each_segment_batch(Workspace& work, const Sets& sets,
                            const std::function<void(const SegmentWalk&, bool long_runs)>& visit);

/// Consecutive points of some sets, with the slots that a relation gives each.
struct PointBatch {
  PointWalk walk;
  Count first_rank;  ///< Among the points of all the pieces.
  bool long_runs;

  [[nodiscard]] Count points() const { return walk.slots.units; }
  [[nodiscard]] Count slots() const { return walk.slots.end; }

  [[nodiscard]] PointWalk slot_range(Count begin, Count end) const {
    PointWalk part = walk;
    part.slots.begin = begin;
    part.slots.end = end;
    return part;
  }
  /// The slots of those points of the batch that have these ranks.
  PointWalk rank_range(Workspace& work, Count begin, Count end) const;
};

inline Count strips(const Slots& slots) { return strips(slots.end - slots.begin); }

/// `width` is the slots of every point, or 0 if the reader has to count them.
template <class Reader, class Visit>
void for_each_point_batch(Workspace& work, const Sets& sets, const Reader& reader, Count width,
                          const Visit& visit) {
  for_each_slice(work, sets, [&](const Slice& slice) {
    const Count counted = std::min(work.available() / 8 / sizeof(Count), Count{1} << 30);
    const Count step = width == 0 ? counted : (none >> 2) / width;
    for (Count first = 0; first < slice.points; first += step) {
      const Workspace::Scope scope(work);
      const Count points = std::min(step, slice.points - first);
      PointBatch batch{{slice.table, first, {points, width, nullptr, 0, points * width}},
                       slice.first_rank + first,
                       false};
      if (width == 0) {
        auto* starts = work.take<Count>(points + 2);
        Count* flags = starts + points + 1;
        work.fill(flags, 0, sizeof(Count));
        const PointWalk each{slice.table, first, {points, 1, nullptr, 0, points}};
        using Counting = CountSlots<Reader>;
        work.run(Counting{{}, each, reader, starts, flags, (none >> 2) / points}, strips(points));
        work.scan(starts, points);
        Count found[2];
        work.copy_out(found, starts + points, sizeof found);
        if ((found[1] & Counting::too_many) != 0) {
          throw_error(ErrorCode::unsupported,
                      "ranges: they are read row by row, and one has more than {} rows",
                      (none >> 2) / points);
        }
        batch.walk.slots = {points, 0, starts, 0, found[0]};
        batch.long_runs = (found[1] & Counting::long_runs) != 0;
      }
      if (batch.slots() > 0) visit(batch);
    }
  });
}

}  // namespace runnel::detail
