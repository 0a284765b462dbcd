#include "index/sets.hpp"

#include <utility>

#include "index/table_writer.hpp"

namespace runnel::detail {

void BoxList::add_piece(std::span<const Region> boxes) {
  for (const Region& box : boxes) {
    if (!is_empty(box)) regions.push_back(box);
  }
  starts.push_back(regions.size());
}

Sets Sets::of_boxes(int dimensions, BoxList list) {
  return {.dimensions = dimensions,
          .pieces = list.starts.size() - 1,
          .boxes = std::make_shared<const BoxList>(std::move(list))};
}

Sets Sets::of_region(int dimensions, const Region& region) {
  BoxList list;
  list.add_piece({&region, 1});
  return of_boxes(dimensions, std::move(list));
}

Sets Sets::of_table(int dimensions, std::shared_ptr<const Table> table) {
  const Count pieces = table->directory().size() - 1;
  return {.dimensions = dimensions, .pieces = pieces, .table = std::move(table)};
}

Sets Sets::slice(Count begin, Count count) const {
  Sets part = *this;
  part.first += begin;
  part.pieces = count;
  return part;
}

Count Sets::volume(Count piece) const {
  if (table) return start(piece + 1).rank - start(piece).rank;
  Count sum = 0;
  for (const Region& region : regions(piece)) sum += detail::volume(region);
  return sum;
}

Count Sets::total_volume() const {
  if (table) return table->extent(first, pieces).points;
  Count sum = 0;
  for (Count piece = 0; piece < pieces; ++piece) {
    if (__builtin_add_overflow(sum, volume(piece), &sum)) return ~Count{0};
  }
  return sum;
}

Region Sets::hull() const {
  Region all{};
  if (!table) {
    for (Count piece = 0; piece < pieces; ++piece) {
      for (const Region& region : regions(piece)) all = enclose(all, region);
    }
  } else if (const Run span = keys(); span.first <= span.last) {
    std::vector<Region> parts;
    append_regions(table->frame(), span, parts);
    for (const Region& region : parts) all = enclose(all, region);
  }
  return all;
}

bool Sets::is_box() const { return pieces == 1 && volume(0) == detail::volume(hull()); }

std::span<const Region> Sets::regions(Count piece) const {
  if (!boxes) return {};
  const std::size_t begin = boxes->starts[first + piece];
  return {boxes->regions.data() + begin, boxes->starts[first + piece + 1] - begin};
}

TableSize Sets::size() const {
  const PieceStart& begin = start(0);
  const PieceStart& end = start(pieces);
  return {end.entry - begin.entry, end.word - begin.word};
}

TableView Sets::view(Device device) const {
  TableView part = entry_range(table->view(device), start(0).entry, start(pieces).entry);
  part.first_piece = first;
  return part;
}

std::vector<Run> runs_of(const Sets& sets, Count piece) {
  std::vector<Run> runs;
  if (sets.volume(piece) == 0) return runs;
  const TableView view = sets.slice(piece, 1).view(Device{});
  for (Count entry = 0; entry < view.size; ++entry) {
    const Key base = view.first_key(entry);
    view.chunk(entry).each_run([&](Key first, Key last) {
      if (!runs.empty() && runs.back().last + 1 == base + first) {
        runs.back().last = base + last;
      } else {
        runs.push_back({base + first, base + last});
      }
    });
  }
  return runs;
}

std::vector<Region> regions_of(const Sets& sets, Count piece) {
  if (!sets.table) return {sets.regions(piece).begin(), sets.regions(piece).end()};
  std::vector<Region> regions;
  for (const Run run : runs_of(sets, piece)) append_regions(sets.table->frame(), run, regions);
  return regions;
}

Region tight_bounds(const Sets& sets) {
  if (!sets.table || sets.dimensions == 1) return sets.hull();
  Region all{};
  for (Count piece = 0; piece < sets.pieces; ++piece) {
    for (const Region& region : regions_of(sets, piece)) all = enclose(all, region);
  }
  return all;
}

std::vector<Run> runs_in(const Sets& sets, Count piece, const Frame& frame,
                         std::span<const Region> clip) {
  std::vector<Run> runs;
  for (const Region& region : regions_of(sets, piece)) {
    for (const Region& window : clip) {
      const Rows rows(frame, overlap(region, window));
      for (Count row = 0; row < rows.count(); ++row) runs.push_back(rows[row]);
    }
  }
  normalize(runs);
  return runs;
}

Sets tabulate(const Sets& sets, const Frame& frame, const Region& clip) {
  if (sets.table && sets.table->frame() == frame) return sets;
  TableWriter writer;
  for (Count piece = 0; piece < sets.pieces; ++piece) {
    for (const Run run : runs_in(sets, piece, frame, {&clip, 1})) writer.add(piece, run);
  }
  Sets converted = Sets::of_table(sets.dimensions, writer.finish(frame, sets.pieces));
  converted.known_disjoint = sets.known_disjoint;
  return converted;
}

Sets tabulate(const Sets& sets) {
  return sets.table ? sets : tabulate(sets, natural_frame(sets), sets.hull());
}

Frame natural_frame(const Sets& sets) {
  if (sets.table) return sets.table->frame();
  const Region bounds = sets.hull();
  if (sets.dimensions > 1) check_bounds("the pieces of a partition", sets.dimensions, bounds);
  return set_frame(sets.dimensions, bounds);
}

}  // namespace runnel::detail
