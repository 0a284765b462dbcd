#include "memory/residents.hpp"

#include <utility>

namespace runnel::detail {

void Residents::List::insert(Allocation& allocation, Allocation* older) {
  allocation.older_ = older;
  allocation.newer_ = std::exchange(older == nullptr ? oldest : older->newer_, &allocation);
  (allocation.newer_ == nullptr ? newest : allocation.newer_->older_) = &allocation;
  bytes += pool_bytes_of(allocation.bytes());
}

void Residents::List::erase(Allocation& allocation) {
  (allocation.older_ == nullptr ? oldest : allocation.older_->newer_) = allocation.newer_;
  (allocation.newer_ == nullptr ? newest : allocation.newer_->older_) = allocation.older_;
  bytes -= pool_bytes_of(allocation.bytes());
}

void Residents::List::make_newest(Allocation& allocation) {
  Allocation* const newer = allocation.newer_;
  if (newer == nullptr) return;
  newer->older_ = allocation.older_;
  (allocation.older_ == nullptr ? oldest : allocation.older_->newer_) = newer;
  allocation.older_ = std::exchange(newest, &allocation);
  allocation.older_->newer_ = &allocation;
  allocation.newer_ = nullptr;
}

void Residents::note_use(Allocation& allocation, Event use) {
  EventList& uses = allocation.uses_;
  // A long list is searched only at its end, and pruned when it has doubled.
  constexpr std::uint32_t most_searched = 8;
  if (uses.size() <= most_searched) forget_done(uses);
  for (Event* known = uses.end(); known != uses.begin() && uses.end() - known < most_searched;) {
    if (timeline_of(*--known) != timeline_of(use)) continue;
    if (number_of(use) > number_of(*known)) *known = use;
    return;
  }
  if (timeline_of(use) == nullptr) return;
  if (uses.size() > std::max(allocation.prune_uses_at_, most_searched)) {
    EventList latest;
    for (const Event known : uses) keep_latest(latest, known);
    uses = latest;
    allocation.prune_uses_at_ = 2 * uses.size();
  }
  uses.push_back(use);
}

/// Adds what is still using the block or filling it.
void Residents::follow_unsettled(Allocation& allocation, const Needs& needs,
                                 Dependencies& dependencies) {
  const std::uint32_t known = dependencies.size();
  allocation.follow_former_use(dependencies);
  const Dependency restore = needs.needs_contents(allocation)
                                 ? Dependency::on(allocation.restored_)
                                 : Dependency::after(allocation.restored_);
  if (restore.is_spent()) {
    allocation.restored_ = {};
  } else {
    dependencies.push_back(restore);
  }
  allocation.is_settled_ = dependencies.size() == known;
}

bool Residents::try_bind(const Needs& needs, Dependencies& dependencies) {
  const std::span<const Binding> bindings = needs.bindings;
  const Event user = needs.user;
  const Guard guard(lock_);
  for (const Binding& binding : bindings) {
    if (binding.allocation->address_ == nullptr) return false;
  }
  for (const Binding& binding : bindings) {
    Allocation& allocation = *binding.allocation;
    EventList& uses = allocation.uses_;
    if (!uses.empty() && timeline_of(uses.back()) == timeline_of(user)) [[likely]] {
      uses.back() = user;  // A lane binds its work in order.
    } else {
      note_use(allocation, user);
    }
    if (!allocation.is_settled_) [[unlikely]] {
      follow_unsettled(allocation, needs, dependencies);
    }
    if (!allocation.reserved_) evictable_.make_newest(allocation);
  }
  return true;
}

void Residents::unbind(std::span<const Binding> bindings, Event user) {
  const Guard guard(lock_);
  for (const Binding& binding : bindings) {
    // The use has replaced an earlier one of its timeline, which its predecessor stands for.
    for (Event& use : binding.allocation->uses_) {
      if (same_event(use, user)) use = predecessor_of(user);
    }
  }
}

void Residents::extend_use(Allocation& allocation, Event use) {
  const Guard guard(lock_);
  note_use(allocation, use);
}

void Residents::add(Allocation& allocation, Block& block, Event restored, bool is_oldest) {
  const Guard guard(lock_);
  allocation.address_ = block.memory;
  allocation.is_settled_ = false;
  allocation.restored_ = restored;
  note_use(allocation, restored);
  allocation.block_.store(&block, std::memory_order_release);
  List& list = list_of(allocation);
  list.insert(allocation, is_oldest ? nullptr : list.newest);
}

Residents::Removed Residents::unlist(Allocation& allocation) {
  Block* block = allocation.block();
  if (block != nullptr) list_of(allocation).erase(allocation);
  allocation.block_.store(nullptr, std::memory_order_release);
  allocation.address_ = nullptr;
  allocation.uses_.clear();
  return {&allocation, block, std::exchange(allocation.restored_, {})};
}

Residents::Removed Residents::remove(Allocation& allocation, EventList& uses) {
  const Guard guard(lock_);
  uses.append(allocation.uses_);
  return unlist(allocation);
}

bool Residents::set_reserved(Allocation& allocation, bool reserved) {
  const Guard guard(lock_);
  const bool is_listed = allocation.block() != nullptr;
  if (is_listed) list_of(allocation).erase(allocation);
  const bool was_reserved = std::exchange(allocation.reserved_, reserved);
  if (is_listed) list_of(allocation).insert(allocation, list_of(allocation).newest);
  return was_reserved;
}

void Residents::begin_round() {
  const Guard guard(lock_);
  ++round_;
}

void Residents::spare(Allocation& allocation) {
  const Guard guard(lock_);
  allocation.spared_in_round_ = round_;
}

EventList Residents::uses_of_oldest(std::size_t bytes) {
  const Guard guard(lock_);
  EventList uses;
  std::size_t found = 0;
  for (Allocation* next = evictable_.oldest; next != nullptr && found < bytes;
       next = next->newer_) {
    if (next->spared_in_round_ == round_) continue;
    for (const Event use : next->uses_) keep_latest(uses, use);
    found += pool_bytes_of(next->bytes());
  }
  return uses;
}

SmallVector<Residents::Removed, 4> Residents::remove_oldest_idle(std::size_t bytes, Event user,
                                                                 EventList& holders) {
  const Guard guard(lock_);
  SmallVector<Removed, 4> removed;
  std::size_t found = 0;
  for (Allocation* next = evictable_.oldest; next != nullptr && found < bytes;) {
    Allocation& allocation = *std::exchange(next, next->newer_);
    if (allocation.spared_in_round_ == round_) continue;
    forget_done(allocation.uses_);
    if (allocation.uses_.empty()) {
      found += pool_bytes_of(allocation.bytes());
      removed.push_back(unlist(allocation));
    } else if (!any_is_at_or_after(allocation.uses_, user)) {
      for (const Event use : allocation.uses_) keep_earliest(holders, use);
    }
  }
  return removed;
}

Residents::Totals Residents::totals() {
  const Guard guard(lock_);
  return {evictable_.bytes, reserved_.bytes};
}

std::size_t Residents::idle_bytes(std::span<const Binding> bindings) {
  const Guard guard(lock_);
  std::size_t bytes = 0;
  for (const Binding& binding : bindings) {
    Allocation& allocation = *binding.allocation;
    if (allocation.address_ == nullptr || allocation.reserved_) continue;
    forget_done(allocation.uses_);
    if (allocation.uses_.empty()) bytes += pool_bytes_of(allocation.bytes());
  }
  return bytes;
}

bool Residents::is_reserved(const Allocation& allocation) {
  const Guard guard(lock_);
  return allocation.reserved_;
}

SmallVector<Allocation*, 8> Residents::reserved() {
  const Guard guard(lock_);
  SmallVector<Allocation*, 8> all;
  for (Allocation* next = reserved_.oldest; next != nullptr; next = next->newer_) {
    all.push_back(next);
  }
  return all;
}

}  // namespace runnel::detail
