// Kernels that read whole tables: their directories, their points, and the joining of tiles.
#pragma once

#include "index/table.hpp"
#include "partition/kernels/pairing.hpp"
#include "partition/kernels/walk.hpp"

namespace runnel::detail {

struct FindPieces {
  TableView table;
  Count first_piece;
  PieceStart* starts;

  RUNNEL_FN void operator()(Count i) const { starts[i] = find_piece(table, first_piece + i); }
};

/// Replaces ranks by their keys.
struct SelectKeys {
  TableView table;
  Count* ranks;

  RUNNEL_FN void operator()(Count i) const { ranks[i] = table.select(ranks[i]); }
};

struct WritePoints : TeamKernel {
  PointWalk points;
  Frame frame;
  int dimensions;
  Index* coordinates;

  template <class Team>
  RUNNEL_FN void operator()(Count strip, const Team& team) const {
    RankCursor cursor(points.table);
    const auto write = [&](Count rank) {
      const Key key = cursor.seek(rank);
      if (dimensions == 1) {
        coordinates[rank] = static_cast<Index>(static_cast<Key>(frame.origin[max_axes - 1]) + key);
        return;
      }
      const Place place = frame.place(key);
      for (int axis = 0; axis < max_axes; ++axis) {
        const int used = axis - (max_axes - dimensions);
        if (used >= 0) coordinates[rank * dimensions + used] = place[axis];
      }
    };
    points.slots.walk(strip, team, write, [](Count) {});
  }
};

struct TilePart {
  TableView table;
  Count first_item;  ///< The entries of the parts before it.
};

/// Merges tables that share no chunk of any piece. A team moves each entry, and the closing one.
struct StitchTiles : TeamKernel {
  const TilePart* parts;
  Count part_count, entry_count;
  Entry* entries;
  Word* payload;

  template <class Team>
  RUNNEL_FN void operator()(Count item, const Team& team) const {
    const auto precedes = [&](Count i) { return parts[i].first_item <= item; };
    const TilePart& own = parts[bisect(Count{1}, part_count, precedes) - 1];
    const Entry* from = own.table.entries + (item - own.first_item);
    const Position at{item == entry_count ? none : from->piece, from->chunk};

    Count place = 0, rank = 0, word = 0;
    for (Count part = team.lane(); part < part_count; part += Team::width) {
      const TableView& table = parts[part].table;
      const Count before = bisect(Count{0}, table.size, [&](Count i) {
        return Position{table.piece(i), table.entries[i].chunk} < at;
      });
      place += before;
      rank += table.entries[before].rank;
      word += table.entries[before].word;
    }
    place = team.sum(place);
    Entry moved = *from;
    moved.rank = team.sum(rank);
    moved.word = team.sum(word);
    if (team.lane() == 0) entries[place] = moved;
    if (item == entry_count) return;

    const Word* source = own.table.payload + from->word;
    const Count words = from[1].word - from->word;
    for (Count i = team.lane(); i < words; i += Team::width) payload[moved.word + i] = source[i];
  }
};

}  // namespace runnel::detail
