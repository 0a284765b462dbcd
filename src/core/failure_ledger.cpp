#include "core/failure_ledger.hpp"

#include <algorithm>

namespace runnel::detail {
namespace {

constexpr std::uint64_t bits_in_word = 64;

std::uint64_t bit_for(std::uint64_t number) { return std::uint64_t{1} << number % bits_in_word; }

auto first_ending_at_or_after(RecycledVector<FailedRange>& ranges, std::uint64_t number) {
  return std::partition_point(ranges.begin(), ranges.end(),
                              [&](const FailedRange& range) { return range.last < number; });
}

}  // namespace

void FailureLedger::record(std::uint64_t number, const Failure& failure) {
  const Guard guard(lock_);
  insert(number, failure);
}

void FailureLedger::insert(std::uint64_t number, const Failure& failure) {
  const auto next = first_ending_at_or_after(ranges_, number);
  if (next != ranges_.end() && next->first <= number) return;
  if (next != ranges_.begin() && next[-1].last + 1 == number && next[-1].failure == &failure) {
    next[-1].last = number;
  } else {
    ranges_.insert(next, {number, number, &failure});
  }
  raise_to(last_failed_, number);
}

void FailureLedger::record_dropped_event(std::uint64_t number) {
  const Guard guard(lock_);
  const std::uint64_t index = number / bits_in_word;
  if (dropped_.empty() || dropped_.back().index != index) dropped_.push_back({index, 0});
  dropped_.back().bits |= bit_for(number);
  raise_to(last_failed_, number);
}

/// Returns whether it was set.
bool FailureLedger::clear_dropped_bit(std::uint64_t number) {
  const std::uint64_t index = number / bits_in_word;
  const auto word = std::partition_point(dropped_.begin(), dropped_.end(),
                                         [&](const DroppedWord& w) { return w.index < index; });
  if (word == dropped_.end() || word->index != index || (word->bits & bit_for(number)) == 0) {
    return false;
  }
  word->bits &= ~bit_for(number);
  return true;
}

FailedRange FailureLedger::find(std::uint64_t first, std::uint64_t last) {
  if (first > last) return {};
  const Guard guard(lock_);
  if (clear_dropped_bit(first)) insert(first, Failure::of_dropped_event(false));
  const auto found = first_ending_at_or_after(ranges_, first);
  return found != ranges_.end() && found->first <= last ? *found : FailedRange{};
}

}  // namespace runnel::detail
