#pragma once

#include "runnel/config.hpp"

namespace runnel::command {

/// The last index from `begin` up to `end` at which `holds` is true, in a body. It must be true at
/// `begin`, and stay false once it is false.
template <class Predicate>
RUNNEL_FN Index last_where(Index begin, Index end, const Predicate& holds) {
  while (end - begin > 1) {
    const Index middle = begin + (end - begin) / 2;
    (holds(middle) ? begin : end) = middle;
  }
  return begin;
}

}  // namespace runnel::command
