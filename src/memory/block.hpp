// The pieces of a pool.
#pragma once

#include <algorithm>
#include <cstddef>
#include <mutex>

#include "backend/backend.hpp"
#include "core/small_vector.hpp"

namespace runnel::detail {

class Pool;

/// One allocation from the backend.
struct Slab {
  Pool& pool;
  std::byte* memory;
  std::size_t bytes;
  bool for_small_blocks;
  std::mutex pinning = {};  ///< Guards the next two while a block is in use.
  Backend* pinned_by = nullptr;
  bool pin_was_refused = false;
};

/// A stretch of a slab. Its holder may read `memory`, `bytes` and `uses`; the rest is the pool's.
struct Block : Recycled {
  enum class State { in_use, pending, free };

  std::byte* memory;
  std::size_t bytes;
  Slab* slab;
  Block* before = nullptr;
  Block* after = nullptr;
  State state = State::free;
  /// The last on each timeline. When handed out, the block has at most one, which is on the
  /// timeline of the operation that asked.
  SmallVector<Event, 2> uses = {};
  Device borrower = {};
};

inline std::size_t round_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

inline void add_use(Block& block, Event use) {
  block.uses.erase_if([](Event known) { return has_reached(Stage::done, known); });
  if (has_reached(Stage::done, use)) return;
  for (Event& known : block.uses) {
    if (timeline_of(known) != timeline_of(use)) continue;
    if (number_of(use) > number_of(known)) known = use;
    return;
  }
  block.uses.push_back(use);
}

/// Whether every use is done or comes before `user` on its timeline.
inline bool is_ordered_before(Block& block, Event user) {
  block.uses.erase_if([](Event use) { return has_reached(Stage::done, use); });
  return std::all_of(block.uses.begin(), block.uses.end(), [&](Event use) {
    return timeline_of(use) == timeline_of(user) && number_of(use) < number_of(user);
  });
}

}  // namespace runnel::detail
