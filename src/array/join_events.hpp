// Replacing a long list of pending uses with one event that follows them all. Otherwise N pending
// uses of a range, and M later uses that each follow or copy that list, would cost N times M.
// The array must be locked for each of these calls.
#pragma once

#include "array/transfer.hpp"

namespace runnel::detail {

/// A join costs an operation and ends a replayed graph, so shorter lists are left alone.
constexpr std::uint32_t longest_event_list = 32;

/// Joins the long lists of the ranges that this use is about to split.
void join_before_split(ArrayState& array, Index begin, Index end, Access access, Placements& joins)
    RUNNEL_REQUIRES(array.lock);

/// Whether a use has to follow a long list of the range, and leaves that list for the next use.
inline bool keeps_long_list(const Range& range, Access access) {
  if (access == Access::read) return range.writers.size() > longest_event_list;
  return access == Access::write_shared &&
         std::max(range.writers.size(), range.readers.size()) > longest_event_list;
}
/// Joins those lists.
void join_before_use(const ArrayState& array, Range& range, Access access, Placements& joins);

/// Makes `user` follow the inputs of the use that it repeats, and makes room for one more repeat.
void follow_inputs(const ArrayState& array, WideUse& repeated, Work& user, Placements& joins);

}  // namespace runnel::detail
