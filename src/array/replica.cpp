#include "array/replica.hpp"

#include <tuple>
#include <utility>

#include "array/array_state.hpp"
#include "core/errors.hpp"
#include "schedule/scheduler.hpp"

namespace runnel::detail {
namespace {

/// Managed memory comes from a GPU's context, so one that is in use already is preferred.
std::optional<Device> gpu_for_managed_memory() {
  for (const Device device : active_devices()) {
    if (backend_of(device).has_managed_memory()) return device;
  }
  const Device device = default_device();
  return backend_of(device).has_managed_memory() ? std::optional(device) : std::nullopt;
}

/// Where there is no managed memory, pinned memory has to do.
Pool& pool_for(Memory memory, Device device) {
  if (const auto gpu = memory == Memory::managed ? gpu_for_managed_memory() : std::nullopt) {
    return scheduler_of(*gpu).memory().managed_pool();
  }
  if (const auto gpu = memory != Memory::mirrored ? gpu_for_pinned_memory() : std::nullopt) {
    return scheduler_of(*gpu).memory().pinned_pool();
  }
  return scheduler_of(device).memory().pool();
}

}  // namespace

Replica::Hold Replica::make(ArrayState& array, Device device) {
  Pool& pool = pool_for(array.memory(), device);
  MemoryManager& manager = scheduler_of(pool.device()).memory();
  return Hold(new Replica(array, device, array.memory(), manager, pool,
                          array.bytes_of(array.size()), array.name(), array.allows_leases()));
}

Replica::Hold Replica::borrow(ArrayState& array, Device device, const void* memory) {
  auto* bytes = static_cast<std::byte*>(const_cast<void*>(memory));
  std::unique_ptr<Block> block(new Block{{}, bytes, array.bytes_of(array.size()), nullptr});
  Hold replica(new Replica(array, device, array.memory(), *block, array.name()));
  std::ignore = block.release();
  return replica;
}

Replica::Hold Replica::hold() {
  ++holders_;
  return Hold(this);
}

void Replica::drop() noexcept {
  if (--holders_ > 0) return;
  free({});
  if (is_borrowed()) delete block();
  delete this;
}

void Replica::free(std::span<const Event> uses) noexcept {
  if (is_borrowed() || std::exchange(is_freed_, true)) return;
  manager()->free(*this, uses);
  discard_saved({});
}

void Replica::check_not_reset() const {
  if (!is_borrowed()) return pool()->check_not_reset();
  if (!is_host(device_)) scheduler_of(device_).memory().pool().check_not_reset();
}

void Replica::map_for(Device user) {
  Backend& backend = backend_of(user);
  if (is_mapped_for(backend)) return;
  check_not_reset();
  if (backend.runs_on_cpu()) return;
  if (!pool()->is_shared() && !backend.can_address_pinned()) {
    throw_error(ErrorCode::unsupported, "{} cannot use {} in place; give it Memory::mirrored",
                user.id(), describe_array(name()));
  }
  if (Pool::pin(*block()->slab, backend, true)) mapped_by_ = &backend;
}

}  // namespace runnel::detail
