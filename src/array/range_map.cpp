#include "array/range_map.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace runnel::detail {
namespace {

constexpr int most_narrow_ranges = 32;
constexpr std::size_t most_wide_uses = 8;
/// Slices that are each used once leave about this many ranges behind, at most.
constexpr std::uint16_t most_idle_scans = 1024;

}  // namespace

bool RangeMap::Span::is_wide() const {
  int count = 0;
  for (auto range = first; range != past; ++range) {
    if (++count > most_narrow_ranges) return true;
  }
  return false;
}

RangeMap::Map::iterator RangeMap::split(Index element) {
  const auto next = ranges_.upper_bound(element);
  const auto holder = std::prev(next);
  if (holder->first == element) return holder;
  if (holder->second.end == element) return next;
  const auto rest = ranges_.emplace_hint(next, element, holder->second);
  holder->second.end = element;
  return rest;
}

RangeMap::Span RangeMap::split(Index begin, Index end) {
  const auto first = split(begin);
  return {first, first->second.end == end ? std::next(first) : split(end)};
}

Range* RangeMap::split_by(Index element) {
  auto& [begin, range] = *std::prev(ranges_.upper_bound(element));
  return begin < element && element < range.end ? &range : nullptr;
}

RangeMap::Span RangeMap::cut_for(const UsePattern& use) {
  for (auto wide = wide_uses_.begin(); wide != wide_uses_.end();) {
    if (wide->conflicts_with(use)) {
      enter_repeats(*wide);
      wide = wide_uses_.erase(wide);
    } else {
      ++wide;
    }
  }
  return split(use.begin, use.end);
}

RangeMap::Span RangeMap::all() {
  for (WideUse& wide : wide_uses_) enter_repeats(wide);
  wide_uses_.clear();
  return {ranges_.begin(), ranges_.end()};
}

void RangeMap::enter_repeats(WideUse& use) {
  use.repeats.prune();
  if (use.repeats.readers.empty() && use.repeats.sharers.empty()) return;
  for (auto& [begin, range] : split(use.pattern.begin, use.pattern.end)) use.add_repeats_to(range);
}

WideUse* RangeMap::find_repeated(const UsePattern& use) {
  const auto found = std::ranges::find(wide_uses_, use, &WideUse::pattern);
  return found == wide_uses_.end() ? nullptr : &*found;
}

void RangeMap::remember(const UsePattern& use, Device site) {
  // The span is not cut, since its ends may just have joined their neighbours.
  const Span span{std::prev(ranges_.upper_bound(use.begin)), ranges_.lower_bound(use.end)};
  if (!span.is_wide()) return;
  Work repeat;
  for (const auto& [begin, range] : span) range.collect(use.access, site, repeat);
  if (wide_uses_.size() == most_wide_uses) {
    enter_repeats(wide_uses_.front());
    wide_uses_.erase(wide_uses_.begin());
  }
  wide_uses_.emplace_back(use).set_inputs(repeat.dependencies);
}

bool RangeMap::note_scan(Span span) {
  const bool is_wide = span.is_wide();
  for (auto& [begin, range] : span) {
    range.idle_scans = is_wide ? std::min<std::uint16_t>(range.idle_scans + 1, most_idle_scans) : 0;
  }
  return is_wide;
}

void RangeMap::note_narrow_transfer() {
  if (std::exchange(has_lost_copies_, false) && idle_after_ < most_idle_scans) idle_after_ *= 2;
}

/// Whether two ranges with the same events may forget the copies that only one of them has.
bool RangeMap::may_share_copies(const Range& left, const Range& right) const {
  if (!is_idle(left) || !is_idle(right) || !left.arrivals.empty()) return false;
  for (const WideUse& wide : wide_uses_) {
    if ((bit_of(wide.pattern.device) & (left.valid ^ right.valid)) != 0) return false;
  }
  // A full device drops only the copies that it can do without, and this one must stay among them.
  const DeviceSet common = left.valid & right.valid;
  if (!std::has_single_bit(common) || common == bit_of(Device{})) return true;
  const auto needs_it = [&](const Range& range) {
    return !range.never_written && range.valid == common;
  };
  return needs_it(left) || needs_it(right) || (left.never_written && right.never_written);
}

bool RangeMap::absorb(Range& left, const Range& right, bool may_forget) {
  if (!left.has_same_events(right)) return false;
  if (left.valid != right.valid || left.home != right.home ||
      left.never_written != right.never_written) {
    if (!may_forget || !left.sharers.empty()) return false;
    if ((left.valid & right.valid) == 0) return false;
    if (left.valid != right.valid) {
      if (!may_share_copies(left, right)) return false;
      has_lost_copies_ = true;
    }
    // Where a range that was never written is valid, its memory holds the zeros.
    left.valid &= right.valid;
    if (left.never_written) left.home = right.home;
    left.never_written &= right.never_written;
  }
  left.idle_scans = std::min(left.idle_scans, right.idle_scans);
  left.end = right.end;
  return true;
}

void RangeMap::join(Span span) {
  auto left = span.first;
  if (ranges_.size() == 1 || std::next(left) == span.past) return;
  const bool may_forget = is_fragmented();
  left->second.prune();
  for (auto right = std::next(left); right != span.past;) {
    right->second.prune();
    if (absorb(left->second, right->second, may_forget)) {
      right = ranges_.erase(right);
    } else {
      left = right++;
    }
  }
  if (ranges_.size() == 1) all();  // sole() does not look for repeats.
}

void RangeMap::tidy() {
  if (ranges_.size() < tidy_at_) return;
  join(all());
  tidy_at_ = std::max(2 * ranges_.size(), most_exact_ranges);
}

}  // namespace runnel::detail
