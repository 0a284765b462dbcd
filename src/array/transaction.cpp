#include "array/transaction.hpp"

#include <compare>
#include <tuple>

#include "array/join_events.hpp"
#include "array/task_order.hpp"
#include "core/errors.hpp"
#include "core/waiting.hpp"

namespace runnel::detail {
namespace {

/// Later entries take the place of earlier ones, so the stronger kinds of use come last.
std::strong_ordering compare(const Use& a, const Use& b) {
  if (a.array != b.array) return std::compare_three_way()(a.array, b.array);
  const auto key_of = [](const Use& use) {
    const int strength = use.access == Access::read           ? 0
                         : use.access == Access::write_shared ? 1
                                                              : 2;
    return std::tuple(strength, use.begin, use.end, use.access);
  };
  return key_of(a) <=> key_of(b);
}

RangeMap::Span span_of(const Use& use) {
  use.array->lock.assume_held();
  return use.array->ranges.cut(use.begin, use.end);
}

/// An array that was edited here and there on the host has gaps whose zeros only a device holds.
/// Idle gaps are zeroed on the host too, so that they can join the edits and lose no copy.
void zero_idle_gaps_on_host(ArrayState& array, RangeMap::Span span, const Work& cause,
                            Placements& transfers) RUNNEL_REQUIRES(array.lock) {
  const auto is_edit = [&](const Range& range) RUNNEL_REQUIRES(array.lock) {
    return !range.never_written && range.is_valid_on({}) && array.ranges.is_idle(range);
  };
  for (auto gap = std::next(span.first); gap != span.past; ++gap) {
    if (gap->second.never_written && array.ranges.is_idle(gap->second) &&
        is_edit(std::prev(gap)->second)) {
      make_valid(array, {gap, std::next(gap)}, Device{}, cause, transfers);
    }
  }
}

}  // namespace

Transaction::Transaction(const Uses& uses, Device device) : device_(device) {
  check_heap();
  // There are few, so they are sorted by insertion.
  for (const Use& use : uses) {
    std::uint32_t place = uses_.size();
    std::strong_ordering order = std::strong_ordering::greater;
    while (place > 0 && std::is_lt(order = compare(use, uses_[place - 1]))) --place;
    if (std::is_eq(order)) {
      if (use.is_from_body) uses_[place - 1] = {&use};
      continue;
    }
    UseRef moved{&use};
    for (; place < uses_.size(); ++place) std::swap(moved, uses_[place]);
    uses_.push_back(moved);
  }
  const ArrayState* last = nullptr;
  bool may_be_refused = false;
  for (const Use& use : uses_) {
    if (std::exchange(last, use.array) != use.array) use.array->lock.lock();
    may_be_refused |=
        use.is_from_body || !use.array->open_accesses.empty() || use.array->loan() != nullptr;
  }
  try {
    if (may_be_refused) refuse_conflicts();
  } catch (...) {
    unlock();
    throw;
  }
}

Transaction::~Transaction() {
  unlock();
  for (const Placement& transfer : transfers_) dispatch(transfer);
}

// clang cannot follow a set of locks that is chosen at run time.
void Transaction::unlock() RUNNEL_UNCHECKED_LOCKING {
  const ArrayState* last = nullptr;
  for (const Use& use : uses_) {
    if (std::exchange(last, use.array) != use.array) use.array->lock.unlock();
  }
}

void Transaction::refuse_conflicts() const {
  for (const Use& use : uses_) {
    use.array->lock.assume_held();
    if (use.is_from_body) TaskOrder::check_turn(use);
    if (const Loan* loan = use.array->loan(); loan != nullptr && loan->returned) {
      throw_error(ErrorCode::invalid_state,
                  "cannot use {}, which was borrowed and has been given back",
                  describe_array(use.array->name()));
    }
    for (ArrayState::OpenAccess& open : use.array->open_accesses) {
      if (open.begin >= use.end || use.begin >= open.end) continue;
      if (!open.writes && use.access == Access::read) continue;
      if (open.thread != this_thread_state().identity()) {
        open.awaited = true;
        continue;
      }
      throw_error(ErrorCode::invalid_state,
                  "cannot {} {} while this thread holds it open for {}; let that access end first",
                  use.access == Access::read ? "read" : "write", describe_array(use.array->name()),
                  open.writes ? "writing" : "reading");
    }
  }
}

void Transaction::preview(Work& user) {
  for (const Use& use : uses_) {
    use.array->lock.assume_held();
    join_before_split(*use.array, use.begin, use.end, use.access, transfers_);
    for (const auto& [begin, range] : span_of(use)) {
      range.collect(use.access, use.array->site_for(device_), user);
      for (const Dependency& sharer : range.sharers) user.depend(sharer);
    }
  }
}

void Transaction::plan(Work& user) {
  for (const Use& use : uses_) {
    use.array->lock.assume_held();
    if (use.array->first_held != nullptr && use.access != Access::read) [[unlikely]] {
      TaskOrder::note_write(use, user);
    }
    const Device site = use.array->site_for(device_);
    Range* const sole = use.array->ranges.sole(use.begin, use.end);
    if (sole != nullptr && sole->is_valid_on(site)) {
      if (use.access == Access::read && sole->has_no_sources()) continue;
      sole->begin_use(use.access, device_);
      if (keeps_long_list(*sole, use.access)) [[unlikely]] {
        join_before_use(*use.array, *sole, use.access, transfers_);
      }
      // Every reader would get the same finished dependencies, which only a profile has use for.
      if (use.access == Access::read && !user.observed) sole->forget_sources();
      sole->collect(use.access, site, user);
      continue;
    }
    plan_ranges(use, user);
  }
}

UsePattern Transaction::pattern_of(const Use& use) const {
  const Device device = use.access == Access::read ? use.array->site_for(device_) : device_;
  return {use.begin, use.end, use.access, device};
}

void Transaction::plan_ranges(const Use& use, Work& user) {
  ArrayState& array = *use.array;
  array.lock.assume_held();
  RangeMap& ranges = array.ranges;
  const Device site = array.site_for(device_);
  if (WideUse* const repeated = ranges.find_repeated(pattern_of(use))) {
    if (!repeated->has_expired()) return follow_inputs(array, *repeated, user, transfers_);
    span_of(use);  // This forgets it.
  }
  join_before_split(array, use.begin, use.end, use.access, transfers_);
  RangeMap::Span span = ranges.cut_for(pattern_of(use));
  bool valid = true;
  for (auto& [begin, range] : span) {
    range.begin_use(use.access, device_);
    if (keeps_long_list(range, use.access)) join_before_use(array, range, use.access, transfers_);
    valid &= range.is_valid_on(site);
  }
  if (!valid && use.access != Access::overwrite) {
    // This may retry a failed transfer, which is then no input of a wide use any more.
    span = span_of(use);
    if (!span.is_wide()) ranges.note_narrow_transfer();
    make_valid(array, span, site, user, transfers_);
  }
  if (use.access == Access::read && ranges.is_fragmented()) {
    zero_idle_gaps_on_host(array, span, user, transfers_);
  }
  for (const auto& [begin, range] : span) range.collect(use.access, site, user);
}

void Transaction::commit(Event event) noexcept {
  for (const Use& use : uses_) {
    use.array->lock.assume_held();
    const Device site = use.array->site_for(device_);
    if (Range* const sole = use.array->ranges.sole(use.begin, use.end)) {
      sole->record(use.access, device_, site, event);
      continue;
    }
    commit_ranges(use, event);
  }
}

void Transaction::commit_ranges(const Use& use, Event event) {
  use.array->lock.assume_held();
  RangeMap& ranges = use.array->ranges;
  const Device site = use.array->site_for(device_);
  const UsePattern pattern = pattern_of(use);
  if (WideUse* const repeated = ranges.find_repeated(pattern)) {
    return repeated->repeats.record(use.access, device_, site, event);
  }
  const RangeMap::Span span = ranges.cut_for(pattern);
  for (auto& [begin, range] : span) range.record(use.access, device_, site, event);
  const bool is_wide = RangeMap::note_scan(span);
  ranges.join(span);
  ranges.tidy();
  // Repeats come to be joined, which the uses of a loan must not; see join_before_split().
  const bool can_repeat = use.access == Access::read || use.access == Access::write_shared;
  if (is_wide && can_repeat && use.array->loan() == nullptr) ranges.remember(pattern, site);
}

void Transaction::commit_tentatively(Event event) noexcept {
  for (const Use& use : uses_) {
    if (use.access == Access::read) {
      commit_ranges(use, event);
      continue;
    }
    use.array->lock.assume_held();
    const RangeMap::Span span = span_of(use);
    const Device site = use.array->site_for(device_);
    for (auto& [begin, range] : span) {
      Work earlier;
      range.collect(use.access, site, earlier);
      range.record(use.access, device_, site, event);
      for (const Dependency& dependency : earlier.dependencies) {
        if (!dependency.is_spent()) range.writers.push_back(dependency);
      }
    }
    RangeMap::note_scan(span);
    use.array->ranges.join(span);
    use.array->ranges.tidy();
  }
}

}  // namespace runnel::detail
