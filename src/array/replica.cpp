#include "array/replica.hpp"

#include "array/array_state.hpp"
#include "core/waiting.hpp"
#include "memory/shortage.hpp"

namespace runnel::detail {

bool Replica::take_memory(Event user, bool may_block) {
  if (block() != nullptr) return true;
  Pool& pool = Pool::of(device_);
  Block* taken = pool.try_allocate(bytes_, user);
  if (taken == nullptr && !may_block) return false;
  if (taken == nullptr) taken = &allocate_or_wait(device_, bytes_, describe_array(purpose_), user);
  // Operations on disjoint slices may get here side by side.
  Block* none = nullptr;
  if (!block_.compare_exchange_strong(none, taken)) pool.free(*taken);
  return true;
}

std::byte* Replica::memory_for(Work& user) const {
  const Block* taken = block();
  if (taken == nullptr) return nullptr;
  for (const Event former : taken->uses) {
    if (!has_reached(Stage::done, former)) user.depend(Dependency::after(former));
  }
  return taken->memory;
}

std::byte* Replica::bind(Work& user, bool may_block) {
  return take_memory(user.event, may_block) ? memory_for(user) : nullptr;
}

std::byte* Replica::bind_now() {
  take_memory({}, true);
  for (const Event former : block()->uses) await(Stage::done, former);
  return block()->memory;
}

void Replica::free(std::span<const Event> uses) noexcept {
  if (Block* taken = block_.exchange(nullptr)) Pool::of(device_).free(*taken, uses);
}

}  // namespace runnel::detail
