#include "memory/memory_manager.hpp"

#include <utility>

namespace runnel::detail {
namespace {

/// Calls `visit` once for each allocation, though several bindings may name it.
template <class Visit>
void for_each_allocation(std::span<const Binding> bindings, Visit visit) {
  for (auto binding = bindings.begin(); binding != bindings.end(); ++binding) {
    const auto is_same = [&](const Binding& b) { return b.allocation == binding->allocation; };
    if (std::none_of(bindings.begin(), binding, is_same)) visit(*binding->allocation);
  }
}

/// Work that a Replay has gathered would otherwise keep its memory until the step ends.
void demand_all(const EventList& holders) {
  for (const Event holder : holders) timeline_of(holder)->demand(number_of(holder));
}

}  // namespace

void MemoryManager::install(Allocation& allocation, Block& block, const Needs& needs) {
  if (allocation.is_evictable()) {
    const Event restored = allocation.restore(needs.needs_contents(allocation) ? &block : nullptr);
    residents_.add(allocation, block, restored);
  } else if (!allocation.try_install(block)) {
    return allocation.pool()->free(block);
  }
  allocation.report_block(Move::Kind::allocate, block, &needs.cause);
}

bool MemoryManager::try_allocate_missing(const Needs& needs) {
  /// Frees the blocks that have not been installed.
  struct Taken {
    struct Pair {
      Allocation* allocation;
      Block* block;
    };
    ~Taken() {
      for (const Pair& pair : pairs) pair.allocation->pool()->give_back_unused(*pair.block);
    }
    SmallVector<Pair, 8> pairs;
  } taken;

  bool has_all = true;
  for_each_allocation(needs.bindings, [&](Allocation& allocation) {
    if (!has_all || allocation.block() != nullptr) return;
    // A copy that restores it is on another timeline than the user, and needs an idle block.
    const Event first_user = allocation.has_saved_contents() ? Event{} : needs.user;
    Block* block = allocation.pool()->try_allocate(allocation.bytes(), first_user);
    has_all = block != nullptr;
    if (has_all) taken.pairs.push_back({&allocation, block});
  });
  for (; has_all && !taken.pairs.empty(); taken.pairs.truncate(&taken.pairs.back())) {
    install(*taken.pairs.back().allocation, *taken.pairs.back().block, needs);
  }
  return has_all;
}

MemoryManager::Shortage MemoryManager::shortage_of(const Needs& needs) {
  Shortage shortage{*needs.bindings[0].allocation->pool(), 0, 0, needs.bindings, needs.user, {}, 0};
  std::string_view largest;
  for_each_allocation(needs.bindings, [&](const Allocation& allocation) {
    const std::size_t bytes = pool_bytes_of(allocation.bytes());
    if (allocation.block() != nullptr) {
      if (allocation.is_evictable() && !residents_.is_reserved(allocation)) {
        shortage.footprint += bytes;
      }
      return;
    }
    shortage.missing += bytes;
    shortage.footprint += bytes;
    if (allocation.bytes() <= shortage.purpose_bytes) return;
    shortage.purpose_bytes = allocation.bytes();
    largest = allocation.name();
  });
  shortage.purpose = describe_array(largest);
  return shortage;
}

Event MemoryManager::bind(const Needs& needs, Dependencies& dependencies,
                          WaitList::Ticket& ticket) {
  Findings findings;
  Event retry;
  {
    const Guard guard(mutex_);
    const auto take = [&]() RUNNEL_REQUIRES(mutex_) {
      if (!try_allocate_missing(needs)) return false;
      if (needs.bindings[0].allocation->is_evictable())
        return residents_.try_bind(needs, dependencies);
      for (const Binding& binding : needs.bindings)
        binding.allocation->follow_former_use(dependencies);
      return true;
    };
    if (take()) return {};
    retry = make_room(shortage_of(needs), ticket, findings, take);
  }
  demand_all(findings.holders);
  return retry;
}

Block& MemoryManager::allocate_from(Pool& pool, std::size_t bytes, std::string_view purpose,
                                    Event user) {
  Block* block = pool.try_allocate(bytes, user);
  const auto take = [&] { return (block = pool.try_allocate(bytes, user)) != nullptr; };
  for (WaitList::Ticket ticket; block == nullptr;) {
    // Rounding a size that no device has could overflow.
    const std::size_t needed = bytes > pool.limit() ? bytes : pool_bytes_of(bytes);
    Findings findings;
    Event retry;
    {
      const Guard guard(mutex_);
      const Shortage shortage{pool, needed, needed, {}, user, std::string(purpose), bytes};
      retry = make_room(shortage, ticket, findings, take);
    }
    demand_all(findings.holders);
    ticket->owner_blocks = true;
    await(Stage::done, retry);
  }
  return *block;
}

void MemoryManager::free(Allocation& allocation, std::span<const Event> uses) noexcept {
  const auto free_block = [&](Block* block, std::span<const Event> all_uses) {
    if (block == nullptr) return;
    allocation.report_block(Move::Kind::free, *block, nullptr);
    allocation.pool()->free(*block, all_uses);
  };
  if (!allocation.is_evictable()) return free_block(allocation.block_.exchange(nullptr), uses);
  // A request that came between these two steps would take the block for somebody else's.
  const Guard guard(mutex_);
  EventList all_uses;
  all_uses.append(uses);
  Block* block = residents_.remove(allocation, all_uses).block;
  free_block(block, {all_uses.begin(), all_uses.end()});
}

Block* MemoryManager::replace_block(Allocation& allocation, Block& block) {
  const Guard guard(mutex_);
  return allocation.block_.exchange(&block);
}

bool MemoryManager::set_reserved(Allocation& allocation, bool reserved) {
  const Guard guard(mutex_);
  return residents_.set_reserved(allocation, reserved);
}

}  // namespace runnel::detail
