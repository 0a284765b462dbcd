// The addresses that one operation needs before it can run.
#pragma once

#include <cstdint>

#include "memory/memory_manager.hpp"

namespace runnel::detail {

/// One thread at a time uses it.
class MemoryRequest {
 public:
  /// Has `*pointer` set to so many bytes into the allocation. Memory that is there already and
  /// never moves is bound at once, and may add to `dependencies`. With `overwrites_all`, the
  /// operation does not need what the allocation holds.
  void add(Allocation& allocation, void** pointer, std::size_t offset, bool overwrites_all,
           Dependencies& dependencies) {
    if (!allocation.may_move() && allocation.block() != nullptr) {
      allocation.follow_former_use(dependencies);
      if (pointer != nullptr) *pointer = allocation.block()->memory + offset;
      return;
    }
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is added to it.
    if (pointer != nullptr) *pointer = reinterpret_cast<void*>(offset);
    if (overwrites_all && bindings_.size() < 32) overwritten_ |= 1U << bindings_.size();
    if (!bindings_.empty()) has_one_pool_ &= bindings_[0].allocation->pool() == allocation.pool();
    bindings_.push_back({&allocation, pointer});
  }

  [[nodiscard]] bool is_bound() const { return bindings_.empty(); }

  /// Sets all the pointers, keeps their memory in place until `user` is done, and adds what `user`
  /// must follow. If memory is short it does none of that, and returns an event after which to call
  /// it again. Throws `out_of_memory` if waiting cannot help.
  Event try_bind(Event user, const Labelled& cause, Dependencies& dependencies) {
    Residents& residents = bindings_[0].allocation->manager()->residents();
    const Needs needs{{bindings_.begin(), bindings_.end()}, overwritten_, user, cause};
    if (!has_one_pool_ || !residents.try_bind(needs, dependencies)) {
      const Event retry = take_memory(user, cause, dependencies);
      if (timeline_of(retry) != nullptr) return retry;
    }
    for (const Binding& binding : bindings_) {
      if (binding.pointer == nullptr) continue;
      *binding.pointer =
          binding.allocation->address() + reinterpret_cast<std::uintptr_t>(*binding.pointer);
    }
    cancel();
    return {};
  }
  /// The same, but it blocks where that returns an event.
  void bind(Event user, const Labelled& cause, Dependencies& dependencies);

  /// Says that the caller blocks on the event that try_bind() has returned, if there is one.
  void note_blocking() const {
    if (ticket_) ticket_->owner_blocks = true;
  }

  /// Forgets what is not bound yet, and stops waiting for it.
  void cancel() noexcept {
    bindings_.clear();
    ticket_.reset();
  }

 private:
  Event take_memory(Event user, const Labelled& cause, Dependencies& dependencies);

  SmallVector<Binding, 4> bindings_;
  WaitList::Ticket ticket_;
  std::uint32_t overwritten_ = 0;
  bool has_one_pool_ = true;
};

}  // namespace runnel::detail
