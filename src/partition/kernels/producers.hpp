// The kernels that read an operation's input and put what they find into a sink.
#pragma once

#include <cstdint>

#include "partition/kernels/lookups.hpp"
#include "partition/kernels/readers.hpp"
#include "partition/kernels/sinks.hpp"
#include "partition/kernels/walk.hpp"

namespace runnel::detail {

/// What a relation gives for one slot.
struct Link {
  Count number;  ///< Among the slots of the launch.
  Count piece;   ///< Of the source.
  Key source;
  Run run;
  bool inside;  ///< If not, the run means nothing.
};

/// Visits `first`, and the links of the points that follow it at steps of `Stride`.
template <unsigned Batch, unsigned Stride, class Visit>
RUNNEL_FN void visit_run(const IndexReader& reader, Link first, const Visit& visit) {
  IndexReader::Item items[Batch];
  RUNNEL_UNROLL
  for (unsigned i = 0; i < Batch; ++i) {
    items[i] = reader.load(first.source - reader.first_key + Count{i} * Stride);
  }
  RUNNEL_UNROLL
  for (unsigned i = 0; i < Batch; ++i, first.number += Stride, first.source += Stride) {
    first.inside = reader.decode(items[i], first.run);
    visit(first);
  }
}

/// Calls `visit(link)` for each of this lane's slots.
template <class Reader, class Team, class Visit>
RUNNEL_FN void walk_relation(const PointWalk& points, const Reader& reader, Count strip,
                             const Team& team, const Visit& visit) {
  RankCursor cursor(points.table);
  typename Reader::Row row{};
  Key key = 0;
  const auto enter = [&](Count unit) {
    key = cursor.seek(points.first_rank + unit);
    row = reader.row(key);
  };
  constexpr unsigned batch = !Reader::loads ? 1 : Team::width == 1 ? 32 : 4;
  const unsigned size = points.slots.size_of(strip);
  Slots::Cursor slots;
  for (unsigned first = team.lane(); first < size; first += batch * Team::width) {
    if constexpr (Reader::loads && Team::width > 1) {
      // Consecutive points with one index each are the usual case, and need no search.
      constexpr unsigned reach = (batch - 1) * Team::width;
      const Count rank = points.first_rank + points.slots.first_of(strip) + first;
      if (points.slots.width == 1 && reader.has_one_per_row() && first + reach < size) {
        key = cursor.seek(rank);
        if (cursor.runs_through(rank + reach)) {
          visit_run<batch, Team::width>(
              reader, {strip * strip_slots + first, cursor.piece(), key, {}, false}, visit);
          continue;
        }
      }
    }
    const unsigned count = lesser(batch, (size - first + Team::width - 1) / Team::width);
    typename Reader::Item items[batch] = {};
    unsigned pieces[batch] = {};
    Key keys[batch] = {};
    RUNNEL_UNROLL
    for (unsigned i = 0; i < batch; ++i) {
      if (i >= count) break;
      const Count slot = points.slots.first_of(strip) + first + Count{i} * Team::width;
      const Count place = slots.seek(points.slots, slot, enter);
      items[i] = reader.locate(row, place);
      pieces[i] = static_cast<unsigned>(cursor.piece());
      keys[i] = key;
    }
    RUNNEL_UNROLL
    for (unsigned i = 0; i < batch; ++i) {
      if (i < count) items[i] = reader.load(items[i]);
    }
    RUNNEL_UNROLL
    for (unsigned i = 0; i < batch; ++i) {
      if (i >= count) break;
      Link link{
          strip * strip_slots + first + Count{i} * Team::width, pieces[i], keys[i], {}, false};
      link.inside = reader.decode(items[i], link.run);
      visit(link);
    }
  }
}

template <class Reader>
struct PaintImage : CrowdKernel {
  PointWalk points;
  Reader reader;
  Canvas canvas;

  template <class Team>
  RUNNEL_FN void operator()(Count strip, const Team& team) const {
    const auto paint = [&](auto&& writer) {
      walk_relation(points, reader, strip, team, [&](const Link& link) {
        if (link.inside) writer.add(link.piece, link.run);
      });
      writer.finish();
    };
    if constexpr (Team::width == 1) {
      paint(Canvas::Writer<1>(canvas));
    } else {
      paint(typename Team::CanvasWriter(canvas));
    }
  }
};

/// Fills a place in the list for each slot, so the pieces ascend. If it has to skip one, they do
/// not, and it sets the list's `size`.
template <class Reader>
struct ListImage : TeamKernel {
  PointWalk points;
  Reader reader;
  RunList list;

  template <class Team>
  RUNNEL_FN void operator()(Count strip, const Team& team) const {
    bool has_skipped = false;
    walk_relation(points, reader, strip, team, [&](const Link& link) {
      if (link.inside) return list.store(link.number, link.piece, link.run);
      list.skip(link.number);
      if (!has_skipped && shared_load(list.size) == 0) shared_or(list.size, 1);
      has_skipped = true;
    });
  }
};

/// Fills a place in the list for each slot, so the keys ascend. The targets must be disjoint.
template <class Lookup>
struct ListPreimage : TeamKernel {
  PointWalk points;
  IndexReader reader;
  Lookup lookup;
  RunList list;

  template <class Team>
  RUNNEL_FN void operator()(Count strip, const Team& team) const {
    walk_relation(points, reader, strip, team, [&](const Link& link) {
      Count found = list.ignored_piece;
      if (link.inside) lookup.each(link.run, [&](Count piece) { found = piece; });
      list.firsts.store(link.number, found, link.source);
    });
  }
};

template <class Reader, class Lookup, class Sink>
struct EmitPreimage : TeamKernel {
  PointWalk points;
  Reader reader;
  Lookup lookup;
  Sink sink;

  template <class Team>
  RUNNEL_FN void operator()(Count strip, const Team& team) const {
    typename Sink::template Writer<Team::width> writer(sink);
    walk_relation(points, reader, strip, team, [&](const Link& link) {
      if (!link.inside) return;
      lookup.each(link.run, [&](Count piece) { writer.add(piece, {link.source, link.source}); });
    });
    writer.finish();
  }
};

/// Pours each 2^shift consecutive pieces into one.
template <class Sink>
struct EmitFolded : TeamKernel {
  SegmentWalk segments;
  unsigned shift;
  Sink sink;

  template <class Team>
  RUNNEL_FN void operator()(Count strip, const Team& team) const {
    typename Sink::template Writer<Team::width> writer(sink);
    segments.walk(strip, team,
                  [&](Count /*slot*/, Count piece, Run run) { writer.add(piece >> shift, run); });
    writer.finish();
  }
};

/// Lists the runs of equal colours by their edges, and gives up once the list is full. Each edge
/// ends one run and starts another; the edge before the first colour ends the last run.
struct EmitColorEdges : TeamKernel {
  Integers colors;
  Count first, count;  ///< Positions in `colors`.
  Key first_key;
  RunList list;

  template <class Team>
  RUNNEL_FN void operator()(Count strip, const Team& team) const {
    if (team.first(shared_load(list.size)) > list.capacity) return;
    const Count begin = strip * strip_slots;
    const Count end = lesser(begin + strip_slots, count);
    unsigned edges = begin + team.lane() == 0 ? 1 : 0;
    switch (colors.type.bytes) {
      case 1:
        edges += changes<std::uint8_t>(begin, end, team);
        break;
      case 2:
        edges += changes<std::uint16_t>(begin, end, team);
        break;
      case 4:
        edges += changes<std::uint32_t>(begin, end, team);
        break;
      default:
        edges += changes<std::uint64_t>(begin, end, team);
    }
    unsigned total = 0;
    const unsigned before = team.sum_before(edges, total);
    if (total == 0) return;
    Count slot = team.first(team.lane() == 0 ? shared_add(list.size, total) : 0);
    if (slot + total > list.capacity) return;
    slot += before;
    // Compared as signed, unequal colours stay unequal.
    const Integers bits{colors.data, {colors.type.bytes, true}};
    for (Count i = begin + team.lane(); i < end; i += Team::width) {
      const Count previous = (i == 0 ? count : i) - 1;
      if (i != 0 && bits[first + i] == bits[first + previous]) continue;
      list.firsts.store(slot, piece(i), first_key + i);
      list.lasts.store(slot++, piece(previous), first_key + previous);
    }
  }

 private:
  [[nodiscard]] RUNNEL_FN Count piece(Count i) const {
    return lesser(static_cast<Count>(colors[first + i]), list.ignored_piece);
  }

  template <class Bits, class Team>
  [[nodiscard]] RUNNEL_FN unsigned changes(Count begin, Count end, const Team& team) const {
    const Bits* values = static_cast<const Bits*>(colors.data) + first;
    const Count own = begin + team.lane();
    unsigned found = 0;
    for (Count i = own == 0 ? Team::width : own; i < end; i += Team::width) {
      found += values[i] != values[i - 1] ? 1 : 0;
    }
    return found;
  }
};

}  // namespace runnel::detail
