#include "partition/inputs.hpp"

namespace runnel::detail {
namespace {

TableSize size_of(const TableView& view) {
  return {view.size, view.entries[view.size].word - view.entries[0].word};
}

}  // namespace

TableView stage(Workspace& work, const TableView& on_host) {
  const TableSize size = size_of(on_host);
  auto* entries = work.take<Entry>(size.entries + 1);
  auto* payload = work.take<Word>(size.words);
  const Count first_word = on_host.entries[0].word;
  work.copy_in(entries, on_host.entries, (size.entries + 1) * sizeof(Entry));
  work.copy_in(payload, on_host.payload + first_word, size.words * sizeof(Word));
  return {entries, payload, size.entries, first_word, on_host.first_piece};
}

void for_each_slice(Workspace& work, const Sets& sets,
                    const std::function<void(const Slice&)>& visit) {
  if (sets.size().entries == 0) return;
  if (work.may_view(*sets.table)) {
    visit({sets.view(work.device()), 0, sets.start(sets.pieces).rank - sets.start(0).rank});
    return;
  }
  const TableView whole = sets.view(Device{});
  const std::size_t room = work.available() / 8;
  for (Count begin = 0, end = 0; begin < whole.size; begin = end) {
    end = bisect(begin + 1, whole.size, [&](Count last) {
      return size_of(entry_range(whole, begin, last + 1)).bytes() <= room;
    });
    const Workspace::Scope scope(work);
    const TableView part = entry_range(whole, begin, end);
    visit({stage(work, part), whole.points_before(begin), part.points_before(part.size)});
  }
}

void for_each_segment_batch(Workspace& work, const Sets& sets,
                            const std::function<void(const SegmentWalk&, bool)>& visit) {
  for_each_slice(work, sets, [&](const Slice& slice) {
    const Count step = std::min(work.available() / 16 / sizeof(Count), Count{1} << 30);
    for (Count first = 0; first < slice.table.size; first += step) {
      const Workspace::Scope scope(work);
      const TableView part =
          entry_range(slice.table, first, std::min(first + step, slice.table.size));
      auto* starts = work.take<Count>(part.size + 2);
      Count* long_runs = starts + part.size + 1;
      work.fill(long_runs, 0, sizeof(Count));
      work.run(CountSegments{part, starts, long_runs}, part.size);
      work.scan(starts, part.size);
      Count found[2];
      work.copy_out(found, starts + part.size, sizeof found);
      visit({part, {part.size, 0, starts, 0, found[0]}}, found[1] != 0);
    }
  });
}

PointWalk PointBatch::rank_range(Workspace& work, Count begin, Count end) const {
  const auto slot_of = [&](Count rank) {
    if (rank <= first_rank) return Count{0};
    const Count unit = rank - first_rank;
    if (unit >= points()) return slots();
    return walk.slots.starts == nullptr ? unit * walk.slots.width
                                        : work.read(walk.slots.starts + unit);
  };
  return slot_range(slot_of(begin), slot_of(end));
}

}  // namespace runnel::detail
