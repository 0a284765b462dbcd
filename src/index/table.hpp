#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <span>

#include "array/buffer.hpp"
#include "core/locks.hpp"
#include "index/regions.hpp"
#include "runnel/detail/key_frame.hpp"
#include "runnel/detail/set_table.hpp"
#include "runnel/device.hpp"

namespace runnel::detail {

/// Where a piece begins in its table, and its least and greatest keys if it has any.
struct PieceStart {
  Count entry, rank, word;
  Key first_key, last_key;
};

struct Extent {
  Run keys = {~Key{0}, 0};  ///< The first is past the last if there are none.
  Count points = 0;         ///< Saturates at 2^64 - 1.
};

struct TableSize {
  Count entries = 0, words = 0;

  [[nodiscard]] std::size_t bytes() const {
    return (entries + 1) * sizeof(Entry) + words * sizeof(Word);
  }
};

/// Owns a table in the memory of the device that made it, and its copies on others. Its maker
/// fills it in and then shares it as const, after which any thread may use it.
class Table {
 public:
  Table(const Frame& frame, TableSize size, Buffer memory);

  [[nodiscard]] const Frame& frame() const { return frame_; }
  [[nodiscard]] TableSize size() const { return size_; }
  [[nodiscard]] Device device() const { return memory_.device(); }

  Entry* entries() { return reinterpret_cast<Entry*>(memory_.data()); }
  Word* payload() { return reinterpret_cast<Word*>(entries() + size_.entries + 1); }

  /// One start for each piece, and one for the end.
  [[nodiscard]] std::span<const PieceStart> directory() const {
    return {reinterpret_cast<const PieceStart*>(directory_.data()),
            directory_.size() / sizeof(PieceStart)};
  }
  /// `fill` writes every start.
  void make_directory(Count pieces, const std::function<void(PieceStart*)>& fill);
  /// Of consecutive pieces. That of all of them is kept.
  [[nodiscard]] Extent extent(Count first, Count pieces) const;

  /// Null if the device has no copy yet. Never waits for one.
  [[nodiscard]] const Buffer* find(Device device) const;
  /// Copies the table to the device first if need be, and waits for that.
  [[nodiscard]] TableView view(Device device) const;

 private:
  const Buffer& fetch(Device device) const;
  [[nodiscard]] Extent measure(Count first, Count pieces) const;

  Frame frame_;
  TableSize size_;
  Buffer memory_;
  Buffer directory_;  ///< From the host's pool, since fresh pages cost more than filling them does.
  Extent whole_;
  mutable Mutex copying_;  ///< Held while a copy is made, so that only one is.
  mutable Mutex listing_;
  mutable std::list<Buffer> copies_ RUNNEL_GUARDED_BY(listing_);
};

using TablePointer = std::shared_ptr<Table>;

/// Entries `begin` to `end` of a view.
inline TableView entry_range(TableView view, Count begin, Count end) {
  view.entries += begin;
  view.size = end - begin;
  return view;
}

/// The start of a piece of a view, or the view's end for a piece past its last.
RUNNEL_FN inline PieceStart find_piece(const TableView& view, Count piece) {
  const Count begin = bisect(Count{0}, view.size, [&](Count i) { return view.piece(i) < piece; });
  const Count end = bisect(begin, view.size, [&](Count i) { return view.piece(i) <= piece; });
  PieceStart start{begin, view.entries[begin].rank, view.entries[begin].word, 0, 0};
  if (begin < end) {
    const Chunk last = view.chunk(end - 1);
    start.first_key = view.first_key(begin) + view.chunk(begin).select(0);
    start.last_key = view.first_key(end - 1) + last.select(last.points - 1);
  }
  return start;
}

}  // namespace runnel::detail
