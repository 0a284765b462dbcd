#include "partition/merging.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "index/table_writer.hpp"

namespace runnel::detail {
namespace {

/// Each entry searches every other tile, so more than this are stitched in rounds.
constexpr std::size_t stitched_at_once = 96;

Workspace& holder(Workspace& work, std::span<const TablePointer> tables) {
  const auto here = [&](const TablePointer& table) { return table->device() == work.device(); };
  return std::all_of(tables.begin(), tables.end(), here) ? work : work.host();
}

TablePointer stitch_once(Workspace& work, std::span<const TablePointer> tiles) {
  if (tiles.size() == 1) return tiles[0];
  TableSize size;
  std::vector<TilePart> parts;
  for (const TablePointer& tile : tiles) {
    parts.push_back({tile->view(work.device()), size.entries});
    size = {size.entries + tile->size().entries, size.words + tile->size().words};
  }
  TablePointer table = work.try_result(tiles[0]->frame(), size);
  if (!table) return stitch_once(work.host(), tiles);

  const Workspace::Scope scope(work);
  auto* staged = work.take<TilePart>(parts.size());
  work.copy_in(staged, parts.data(), parts.size() * sizeof(TilePart));
  work.run(StitchTiles{{}, staged, parts.size(), size.entries, table->entries(), table->payload()},
           size.entries + 1);
  work.synchronize();
  return table;
}

void find_pieces(Workspace& work, const Table& table, Count pieces, PieceStart* directory) {
  const Workspace::Scope scope(work);
  const Count step = std::min(pieces + 1, work.available() / 2 / sizeof(PieceStart));
  auto* starts = work.take<PieceStart>(step);
  for (Count first = 0; first <= pieces; first += step) {
    const Count count = std::min(step, pieces + 1 - first);
    work.run(FindPieces{table.view(work.device()), first, starts}, count);
    work.copy_out(directory + first, starts, count * sizeof(PieceStart));
  }
}

}  // namespace

TablePointer stitch(Workspace& work, Tiles tiles) {
  work.synchronize();
  while (tiles.size() > 1) {
    Tiles joined;
    for (std::size_t first = 0; first < tiles.size(); first += stitched_at_once) {
      const auto group =
          std::span(tiles).subspan(first, std::min(stitched_at_once, tiles.size() - first));
      joined.push_back(stitch_once(holder(work, group), group));
      std::fill(group.begin(), group.end(), nullptr);
    }
    tiles = std::move(joined);
  }
  return tiles.empty() ? nullptr : tiles[0];
}

TablePointer combine_tables(Workspace& work, const Pairing& pairing, const Frame& frame) {
  Tiles tiles;
  const Count units = pairing.units();
  const Count unit_step = std::min(work.available() / 8 / sizeof(Count), Count{1} << 30);
  for (Count first_unit = 0; first_unit < units; first_unit += unit_step) {
    const Workspace::Scope units_scope(work);
    const Count taken = std::min(unit_step, units - first_unit);
    auto* starts = work.take<Count>(taken + 1);
    work.run(CountPairCells{pairing, first_unit, starts}, taken);
    work.scan(starts, taken);
    const Count cells = work.read(starts + taken);

    const Count step = std::min(cells, work.available() / 4 / sizeof(PairCell));
    auto* list = work.take<PairCell>(step);
    for (Count first = 0; first < cells; first += step) {
      const Count count = std::min(step, cells - first);
      work.run(ListPairCells{pairing, first_unit, taken, starts, first, list}, count);
      // With a team to spare for each cell, a GPU is as slow as the longest of the light ones.
      const unsigned most_light = work.on_host() || count > 1024 ? light_segments : 8;
      build_tiles(
          work,
          PairCells{pairing.operation, pairing.left.table, pairing.right.table, list, most_light},
          count, frame, tiles);
    }
  }
  return stitch(work, std::move(tiles));
}

Sets publish(Workspace& work, TablePointer table, int dimensions, const Frame& frame, Count pieces,
             Bounds bounds) {
  if (!table) return Sets::of_table(dimensions, TableWriter().finish(frame, pieces));
  table->make_directory(pieces, [&](PieceStart* directory) {
    find_pieces(holder(work, {&table, 1}), *table, pieces, directory);
  });
  Sets sets = Sets::of_table(dimensions, std::move(table));
  if (bounds == Bounds::any || volume(sets.hull()) <= none >> 1) return sets;
  for (Count piece = 0; piece < pieces; ++piece) {
    check_bounds("unite", dimensions, sets.slice(piece, 1).hull());
  }
  return sets;
}

TablePointer PartialResult::unite(const TablePointer& a, const TablePointer& b) {
  if (!a || !b) return a ? a : b;
  const TablePointer both[] = {a, b};
  Workspace& work = holder(work_, both);
  const Pairing pairing{SetOperation::unite,
                        {a->view(work.device()), false},
                        {b->view(work.device()), false},
                        pieces_,
                        none};
  return combine_tables(work, pairing, frame_);
}

void PartialResult::add(Tiles tiles) {
  TablePointer carried = stitch(work_, std::move(tiles));
  if (!carried) return;
  for (TablePointer& level : levels_) {
    if (!level) {
      level = std::move(carried);
      return;
    }
    carried = unite(std::exchange(level, nullptr), carried);
  }
  levels_.push_back(std::move(carried));
}

Sets PartialResult::finish(Bounds bounds) {
  TablePointer all;
  for (TablePointer& level : levels_) all = unite(std::exchange(level, nullptr), all);
  return publish(work_, std::move(all), dimensions_, frame_, pieces_, bounds);
}

}  // namespace runnel::detail
