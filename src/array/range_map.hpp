// The ranges of an array: how they split, and when they join again.
#pragma once

#include <map>

#include "array/range.hpp"
#include "array/wide_use.hpp"

namespace runnel::detail {

/// Ranges that cover an array. They split where a slice ends, and join again once they are alike,
/// so their number follows the slices in use and not the array's history.
///
/// A use is wide if it covers many ranges. Repeats of a wide read or shared write are kept beside
/// the ranges, and are entered into them before a caller gets a range to which they matter.
class RangeMap {
 public:
  using Map =
      std::map<Index, Range, std::less<>, RecyclingAllocator<std::pair<const Index, Range>>>;

  struct Span {
    Map::iterator first, past;
    [[nodiscard]] Map::iterator begin() const { return first; }
    [[nodiscard]] Map::iterator end() const { return past; }
    [[nodiscard]] Index elements() const { return std::prev(past)->second.end - first->first; }
    [[nodiscard]] bool is_wide() const;
  };

  explicit RangeMap(Index count) { ranges_[0].end = count; }

  /// The ranges that make up [begin, end), which must not be empty.
  Span cut(Index begin, Index end) { return cut_for({begin, end, Access::write, {}}); }
  /// The same, but they may lack the repeats that this use does not have to follow.
  Span cut_for(const UsePattern& use);
  /// The one range, if the array has no other and [begin, end) is all of it; else null.
  Range* sole(Index begin, Index end) {
    Range& first = ranges_.begin()->second;
    return ranges_.size() == 1 && begin == 0 && first.end == end ? &first : nullptr;
  }
  [[nodiscard]] std::size_t size() const { return ranges_.size(); }
  Span all();
  /// The range that holds an element. It may lack repeats.
  Range& at(Index element) { return std::prev(ranges_.upper_bound(element))->second; }
  /// The range that a cut at this element would split, or null. It may lack repeats.
  Range* split_by(Index element);

  /// The wide use that this one repeats, or null. It is good until the next cut or join.
  WideUse* find_repeated(const UsePattern& use);
  /// Starts to keep the repeats of a use that has just been recorded, if it is wide.
  void remember(const UsePattern& use, Device site);

  /// Whether there are so many ranges that those which are only nearly alike join too.
  [[nodiscard]] bool is_fragmented() const { return ranges_.size() > most_exact_ranges; }
  /// Notes that a use has visited these ranges. Returns whether it is wide.
  static bool note_scan(Span span);
  /// Whether the range has had only wide uses for so long that it may lose a copy in order to join.
  [[nodiscard]] bool is_idle(const Range& range) const { return range.idle_scans >= idle_after_; }
  /// Notes that a narrow use needs a transfer. If a lost copy may be why, ranges keep theirs
  /// longer.
  void note_narrow_transfer();

  /// Joins neighbours within a span that are alike.
  void join(Span span);
  /// Now and then joins all that are alike, at a cost that splitting has paid for.
  void tidy();

 private:
  static constexpr std::size_t most_exact_ranges = 64;

  Map::iterator split(Index element);
  Span split(Index begin, Index end);
  void enter_repeats(WideUse& use);
  [[nodiscard]] bool may_share_copies(const Range& left, const Range& right) const;
  bool absorb(Range& left, const Range& right, bool may_forget);

  Map ranges_;
  RecycledVector<WideUse> wide_uses_;  // The oldest first. Empty if there is one range.
  std::size_t tidy_at_ = most_exact_ranges;
  std::uint16_t idle_after_ = 8;  // In wide uses.
  bool has_lost_copies_ = false;  // Since `idle_after_` last grew.
};

}  // namespace runnel::detail
