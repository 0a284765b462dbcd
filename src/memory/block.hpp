// The pieces of a pool.
#pragma once

#include <algorithm>
#include <cstddef>

#include "backend/backend.hpp"
#include "memory/event_list.hpp"

namespace runnel::detail {

class Pool;

/// One allocation from the backend.
struct Slab {
  Pool& pool;
  std::byte* memory;
  std::size_t bytes;
  bool for_small_blocks;
  /// Guards the next two while a block is in use. Otherwise the pool's lock does.
  Mutex pinning = {};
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
  EventList uses = {};
  Device queue_device = {};  ///< For a block that is known by address: whose queues may free it.
  bool is_evicted = false;   ///< It is pending, and only for the copies that save its contents.
};

inline std::size_t round_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

/// Whether every use is done or comes before `user` on its timeline.
inline bool is_ordered_before(Block& block, Event user) {
  forget_done(block.uses);
  return std::all_of(block.uses.begin(), block.uses.end(), [&](Event use) {
    return timeline_of(use) == timeline_of(user) && number_of(use) < number_of(user);
  });
}

}  // namespace runnel::detail
