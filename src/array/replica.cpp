#include "array/replica.hpp"

#include "core/errors.hpp"
#include "memory/shortage.hpp"

namespace runnel::detail {
namespace {

/// Managed memory comes from a GPU's context, so one that is in use already is preferred.
Pool& pool_for_managed() {
  std::optional<Device> gpu;
  for (int ordinal = 0; !gpu && ordinal < max_cuda_devices; ++ordinal) {
    const Device candidate = Internal::device(DeviceKind::cuda, ordinal);
    if (candidate.is_active()) gpu = candidate;
  }
  const Device owner = gpu ? *gpu : default_device();
  return backend_of(owner).has_managed_memory() ? Pool::managed(owner) : Pool::of(Device{});
}

}  // namespace

Replica::Hold Replica::hold() {
  ++holders_;
  return Hold(this);
}

void Replica::drop() noexcept {
  if (--holders_ > 0) return;
  free({});
  delete this;
}

void Replica::borrow(const void* memory) {
  block_ = new Block{{}, static_cast<std::byte*>(const_cast<void*>(memory)), bytes_, nullptr};
  reserved = true;
}

void Replica::stake() {
  if (block() != nullptr) return;
  claim_.stake();
  if (block_ != nullptr) claim_.withdraw();  // Another thread has taken it meanwhile.
}

bool Replica::take_memory(const Work& user, bool may_block, std::string_view cause) {
  if (const Block* held = block()) {
    (held->slab != nullptr ? held->slab->pool : Pool::of(device_)).check_not_reset();
    return true;
  }
  Pool& pool = memory_ == Memory::managed ? pool_for_managed() : Pool::of(device_);
  Block* taken = claim_.may_be_met(pool) ? pool.try_allocate(bytes_, user.event) : nullptr;
  if (taken == nullptr && !may_block) return false;
  while (taken == nullptr) {
    stake();
    if (block() != nullptr) return true;
    try {
      taken = allocate_or_wait(pool, claim_, describe_array(name_), user.event);
    } catch (const Error&) {
      claim_.withdraw();
      if (block() == nullptr) throw;
    }
  }
  const Move move{Move::Kind::allocate, bytes_, {device_, taken->memory, name_}};
  // Operations on disjoint slices may get here side by side.
  Block* none = nullptr;
  const bool is_first = block_.compare_exchange_strong(none, taken);
  claim_.withdraw();
  if (!is_first) {
    pool.free(*taken);
  } else if (moves_are_watched()) {
    report(move, cause.empty() ? user.label() : cause);
  }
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

std::byte* Replica::bind(Work& user, bool may_block, std::string_view cause) {
  return take_memory(user, may_block, cause) ? memory_for(user) : nullptr;
}

void Replica::free(std::span<const Event> uses) noexcept {
  if (block() == nullptr) return;
  Block* taken = block_.exchange(nullptr);
  if (taken->slab == nullptr) {
    delete taken;
    return;
  }
  if (moves_are_watched()) report({Move::Kind::free, bytes_, {device_, taken->memory, name_}});
  taken->slab->pool.free(*taken, uses);
}

void Replica::map_for(Device user) {
  if (user.kind() != DeviceKind::cuda || is_mapped_for(user)) return;
  Backend& backend = backend_of(user);
  if (!block()->slab->pool.is_managed() && !backend.can_address_pinned()) {
    throw_error(ErrorCode::unsupported, "{} cannot use {} in place; give it Memory::mirrored",
                user.id(), describe_array(name_));
  }
  if (Pool::pin(*block(), backend, true)) mapped_by_ = user.ordinal();
}

}  // namespace runnel::detail
