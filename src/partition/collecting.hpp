// The two ways to turn what a kernel finds into tables.
//
// A canvas is quicker while its bitmaps are not much larger than the data, as for few pieces over
// a compact space. A sorted list serves for everything else.
#pragma once

#include <functional>

#include "partition/merging.hpp"

namespace runnel::detail {

inline constexpr std::size_t canvas_cell_bytes = chunk_words * sizeof(Word) + cell_bytes;

inline Count chunks_of(Run keys) {
  return (keys.last >> chunk_bits) - (keys.first >> chunk_bits) + 1;
}

/// Whether to paint `items` runs rather than sort them.
bool suits_canvas(Count pieces, Count chunks, Count items);
/// The most cells that one canvas can have in the scratch that is left, or things of another size.
Count canvas_room(const Workspace& work, std::size_t bytes_each = canvas_cell_bytes);

/// Gives `paint` a canvas of `pieces` pieces that is otherwise like `shape`. Unless it is `blank`,
/// `paint` must write every word.
void collect_canvas(Workspace& work, const Frame& frame, Canvas shape, Count pieces,
                    const std::function<void(const Canvas&)>& paint, Tiles& tiles,
                    bool blank = true);

/// What a list holds. Its pieces ascend with `points_by_piece`, unless its `size` has been set.
enum class Listed { ranges, points_by_piece, ascending_points };

/// A list in scratch, which it holds until the caller's scope ends.
class SortingList {
 public:
  /// Holds as many of `wanted` runs as fit. All must lie in `keys`.
  SortingList(Workspace& work, PartialResult& result, Run keys, bool single_points, Count wanted);

  [[nodiscard]] Count capacity() const { return list_.capacity; }
  [[nodiscard]] const RunList& runs() const { return list_; }
  /// Adds the first `size` runs to the result.
  void add(Count size, Listed listed);
  /// Returns how many runs `emit` appended. They are added to the result unless they did not fit.
  Count collect(const std::function<void(const RunList&)>& emit);

 private:
  void sort(KeyList& list, Count size, bool ascending);
  bool sort_within_pieces(Count size);

  Workspace& work_;
  PartialResult& result_;
  unsigned piece_bits_;
  bool single_points_;
  RunList list_{};
  KeyList spare_{};
};

/// Called with a list, and the range of slots whose runs are to go in it.
using EmitRuns = std::function<void(const RunList& list, Count begin, Count end)>;

/// Collects what `emit` appends for the slots below `slots`, in as few ranges as fit.
void collect_sorted(Workspace& work, PartialResult& result, Run keys, bool single_points,
                    Count slots, const EmitRuns& emit);

/// The same where `emit` fills one place for each slot, in order.
void collect_listed(Workspace& work, PartialResult& result, Run keys, Listed listed, Count slots,
                    const EmitRuns& emit);

}  // namespace runnel::detail
