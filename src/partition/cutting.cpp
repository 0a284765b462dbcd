// Partitions that are made by cutting one set, or by listing several.

#include <algorithm>
#include <utility>

#include "index/table_writer.hpp"
#include "partition/algebra.hpp"

namespace runnel::detail {
namespace {

/// Replaces ranks by their keys.
void select_keys(Workspace& work, const Sets& set, std::vector<Count>& ranks) {
  if (!work.on_host() && set.table->find(work.device()) == nullptr) {
    return select_keys(work.host(), set, ranks);
  }
  const Workspace::Scope scope(work);
  const Count step = std::min<Count>(ranks.size(), work.available() / 2 / sizeof(Count));
  auto* staged = work.take<Count>(step);
  for (Count first = 0; first < ranks.size(); first += step) {
    const Count count = std::min(step, ranks.size() - first);
    work.copy_in(staged, &ranks[first], count * sizeof(Count));
    work.run(SelectKeys{set.view(work.device()), staged}, count);
    work.copy_out(&ranks[first], staged, count * sizeof(Count));
  }
}

Sets cut_box(int dimensions, const Region& box, std::span<const Count> ranks) {
  const Frame frame = set_frame(dimensions, box);
  const Key base = frame.key(box.begin);
  TableWriter writer;
  BoxList list;
  for (Count piece = 0; piece + 1 < ranks.size(); ++piece) {
    const Run run{base + ranks[piece], base + ranks[piece + 1] - 1};
    if (ranks[piece] < ranks[piece + 1]) {
      // On a line a table costs no more than boxes, and is ready for the operations that follow.
      dimensions == 1 ? writer.add(piece, run) : append_regions(frame, run, list.regions);
    }
    list.starts.push_back(list.regions.size());
  }
  return dimensions == 1 ? Sets::of_table(1, writer.finish(frame, ranks.size() - 1))
                         : Sets::of_boxes(dimensions, std::move(list));
}

Sets cut_table(Workspace& work, const Sets& space, std::span<const Count> ranks) {
  std::vector<Count> ends;
  for (Count piece = 0; piece + 1 < ranks.size(); ++piece) {
    if (ranks[piece] == ranks[piece + 1]) continue;
    ends.insert(ends.end(), {ranks[piece], ranks[piece + 1] - 1});
  }
  select_keys(work, space, ends);
  TableWriter writer;
  for (Count piece = 0, next = 0; piece + 1 < ranks.size(); ++piece) {
    if (ranks[piece] == ranks[piece + 1]) continue;
    writer.add(piece, {ends[next], ends[next + 1]});
    next += 2;
  }
  const Sets spans =
      Sets::of_table(space.dimensions, writer.finish(space.table->frame(), ranks.size() - 1));
  return combine_aligned(work, SetOperation::intersect, spans, space);
}

}  // namespace

Sets cut(Workspace& work, const Sets& space, std::span<const Count> sums) {
  const auto points = static_cast<unsigned __int128>(space.volume(0));
  std::vector<Count> ranks;
  ranks.reserve(sums.size());
  for (const Count sum : sums) ranks.push_back(static_cast<Count>(points * sum / sums.back()));
  Sets pieces = space.is_box() ? cut_box(space.dimensions, space.hull(), ranks)
                               : cut_table(work, tabulate(space), ranks);
  pieces.known_disjoint = true;
  return pieces;
}

Sets concatenate(int dimensions, std::span<const Sets> lists) {
  const auto first_table =
      std::find_if(lists.begin(), lists.end(), [](const Sets& sets) { return sets.table; });
  if (first_table == lists.end()) {
    BoxList list;
    for (const Sets& sets : lists) {
      for (Count piece = 0; piece < sets.pieces; ++piece) list.add_piece(sets.regions(piece));
    }
    return Sets::of_boxes(dimensions, std::move(list));
  }

  Region bounds{};
  for (const Sets& sets : lists) bounds = enclose(bounds, sets.hull());
  Frame frame = first_table->table->frame();
  if (!encloses(region_of(frame), bounds)) {
    bounds = {};
    for (const Sets& sets : lists) bounds = enclose(bounds, tight_bounds(sets));
    check_bounds("the pieces of a partition", dimensions, bounds);
    frame = set_frame(dimensions, bounds);
  }
  TableWriter writer;
  Count pieces = 0;
  for (const Sets& sets : lists) {
    const Sets table = tabulate(sets, frame, bounds);
    for (Count piece = 0; piece < sets.pieces; ++piece, ++pieces) {
      for (const Run run : runs_of(table, piece)) writer.add(pieces, run);
    }
  }
  return Sets::of_table(dimensions, writer.finish(frame, pieces));
}

}  // namespace runnel::detail
