#include "partition/collecting.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/errors.hpp"

namespace runnel::detail {

bool suits_canvas(Count pieces, Count chunks, Count items) {
  // Sorting moves about as many bytes for a run as a canvas does for 32 bytes of bitmap.
  constexpr Count items_per_cell = chunk_words * sizeof(Word) / 32;
  return chunks <= (items / items_per_cell + 1) / pieces;
}

Count canvas_room(const Workspace& work, std::size_t bytes_each) {
  const std::size_t reserve = 2 * build_bytes;
  return (std::max(work.available(), reserve) - reserve) / bytes_each;
}

void collect_canvas(Workspace& work, const Frame& frame, Canvas shape, Count pieces,
                    const std::function<void(const Canvas&)>& paint, Tiles& tiles, bool blank) {
  const Workspace::Scope scope(work);
  const Count cells = pieces * shape.chunks;
  shape.bits = work.take<Word>(cells * chunk_words);
  if (blank) work.fill(shape.bits, 0, cells * chunk_words * sizeof(Word));
  paint(shape);
  build_tiles(work, CanvasCells{{}, shape}, cells, frame, tiles);
}

SortingList::SortingList(Workspace& work, PartialResult& result, Run keys, bool single_points,
                         Count wanted)
    : work_(work),
      result_(result),
      piece_bits_(std::bit_width(result.pieces())),
      single_points_(single_points) {
  const Key base = keys.first - keys.first % chunk_keys;
  const unsigned key_bits = std::bit_width((keys.last - base) | (chunk_keys - 1));
  // rocPRIM gets a sort wrong if it begins above the lowest bit and includes the highest.
  const bool packed = key_bits + piece_bits_ < 64;
  const Count list_bytes = sizeof(Key) * (packed ? 1 : 2);
  // The lists with their spare, and the origins of the cells that a run may begin.
  const Count run_bytes = single_points ? 2 * list_bytes + 4 : 3 * list_bytes + 12;
  list_.capacity = std::min({wanted, work.available() / 2 / run_bytes, SortedCells::max_runs});
  const auto take_list = [&] {
    return KeyList{work.take<Key>(list_.capacity + 1),
                   packed ? nullptr : work.take<Count>(list_.capacity + 1), base, key_bits};
  };
  list_.firsts = take_list();
  list_.lasts = single_points ? list_.firsts : take_list();
  list_.ignored_piece = result.pieces();
  list_.size = work.take<Count>(1);
  spare_ = take_list();
}

void SortingList::sort(KeyList& list, Count size, bool ascending) {
  SortBuffers buffers{list.keys, spare_.keys, list.pieces, spare_.pieces};
  if (list.pieces == nullptr) {
    work_.sort(buffers, size, {ascending ? list.key_bits : 0, list.key_bits + piece_bits_});
  } else {
    if (!ascending) work_.sort(buffers, size, {0, list.key_bits});
    SortBuffers by_piece{buffers.values, buffers.spare_values, buffers.keys, buffers.spare_keys};
    work_.sort(by_piece, size, {0, piece_bits_});
    buffers = {by_piece.values, by_piece.spare_values, by_piece.keys, by_piece.spare_keys};
  }
  list.keys = buffers.keys;
  list.pieces = buffers.values;
  spare_.keys = buffers.spare_keys;
  spare_.pieces = buffers.spare_values;
}

/// Small pieces are each sorted in a GPU's shared memory. Returns false if they are not small.
bool SortingList::sort_within_pieces(Count size) {
  constexpr Count least_mean = 64;
  const KeyList& list = list_.firsts;
  const Count pieces = result_.pieces();
  if (work_.on_host() || list.pieces != nullptr || list.key_bits > Segments::most_bits ||
      size / pieces < least_mean || size / pieces > Segments::longest_allowed ||
      work_.read(list_.size) != 0) {
    return false;
  }
  Count* const longest = spare_.keys;
  auto* const starts = reinterpret_cast<std::uint32_t*>(longest + 1);
  work_.fill(longest, 0xff, sizeof(Count));
  work_.run(FindListedPieces{list, size, starts, longest}, pieces + 1);
  const Segments segments{list.keys, starts, pieces, ~work_.read(longest), list.key_bits};
  if (segments.longest > Segments::longest_allowed) return false;
  work_.sort(segments);
  return true;
}

void SortingList::add(Count size, Listed listed) {
  if (listed != Listed::points_by_piece || !sort_within_pieces(size)) {
    sort(list_.firsts, size, listed == Listed::ascending_points);
  }
  single_points_ ? void(list_.lasts = list_.firsts) : sort(list_.lasts, size, false);
  Tiles tiles;
  {
    const Workspace::Scope scope(work_);
    const SortedRuns runs{list_.firsts, list_.lasts, size, result_.pieces(),
                          single_points_ && spare_.pieces == nullptr};
    const Count parts = strips(size + 1);
    Count* starts = spare_.keys;
    work_.run(CountSortedCells{{}, runs, starts}, parts);
    work_.scan(starts, parts);
    const Count cells = work_.read(starts + parts) - 1;
    auto* origins = work_.take<std::uint32_t>(cells + 1);
    work_.run(ListSortedCells{{}, runs, starts, origins}, parts);
    build_tiles(work_, SortedCells{{}, runs, origins}, cells, result_.frame(), tiles);
  }
  result_.add(std::move(tiles));
}

Count SortingList::collect(const std::function<void(const RunList&)>& emit) {
  work_.fill(list_.size, 0, sizeof(Count));
  emit(list_);
  const Count size = work_.read(list_.size);
  if (0 < size && size <= list_.capacity) add(size, Listed::ranges);
  return size;
}

void collect_listed(Workspace& work, PartialResult& result, Run keys, Listed listed, Count slots,
                    const EmitRuns& emit) {
  const Workspace::Scope scope(work);
  SortingList list(work, result, keys, listed != Listed::ranges, slots);
  for (Count begin = 0; begin < slots; begin += list.capacity()) {
    const Count size = std::min(list.capacity(), slots - begin);
    work.fill(list.runs().size, 0, sizeof(Count));
    emit(list.runs(), begin, begin + size);
    list.add(size, listed);
  }
}

void collect_sorted(Workspace& work, PartialResult& result, Run keys, bool single_points,
                    Count slots, const EmitRuns& emit) {
  // A slot is taken to give one run until a list overflows, which tells how many it really gives.
  const Count expected = slots + RunList::slack;
  Count wanted = expected;
  Count step = slots;
  for (Count begin = 0; begin < slots;) {
    const Workspace::Scope scope(work);
    SortingList list(work, result, keys, single_points, wanted);
    if (wanted == expected) step = std::min(step, list.capacity() - RunList::slack);
    const Count end = begin + std::min(step, slots - begin);
    const Count size = list.collect([&](const RunList& runs) { emit(runs, begin, end); });
    if (size <= list.capacity()) {
      if (size <= list.capacity() / 4) step = std::min(slots, 2 * step);
      begin = end;
    } else if (list.capacity() == wanted) {
      wanted = size + size / 8;
    } else if (end - begin > 1) {
      step = std::max<Count>(1, (end - begin) / divide_up(size, list.capacity()));
    } else {
      throw_error(
          ErrorCode::out_of_memory,
          "partitioning: one point gives {} runs, and the scratch holds {}; give a larger one",
          size, list.capacity());
    }
  }
}

}  // namespace runnel::detail
