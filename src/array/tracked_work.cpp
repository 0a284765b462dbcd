#include "array/tracked_work.hpp"

#include <cstring>

namespace runnel::detail {
namespace {

/// An emulated device spoils what a body promises to overwrite, so that a broken promise shows.
bool is_poisoned(const Use& use, const Uses& uses, Device device) {
  if (device.kind() != DeviceKind::emulated || use.access != Access::overwrite) return false;
  return std::none_of(uses.begin(), uses.end(), [&](const Use& other) {
    return other.access != Access::overwrite && other.overlaps(use);
  });
}

}  // namespace

TrackedWork::~TrackedWork() {
  if (timeline_of(event) == nullptr) TrackedWork::withdraw_claims();  // It was never placed.
  for (ArrayState* array : kept_) array->release();
}

void TrackedWork::attach(const Uses& uses, Device device) {
  location_ = device;
  for (const Use& use : uses) {
    Replica& replica = use.array->replica_on(device);
    const std::size_t offset = use.array->bytes_of(use.begin);
    const bool poisoned = is_poisoned(use, uses, device);
    if (std::byte* memory =
            poisoned || !replica.is_mapped_for(device) ? nullptr : replica.memory_for(*this)) {
      *use.pointer = memory + offset;
    } else {
      const std::size_t bytes = poisoned ? use.array->bytes_of(use.end - use.begin) : 0;
      replica.claim();
      bindings_.push_back({&replica, offset, use.pointer, bytes});
    }
  }
}

bool TrackedWork::prepare(bool may_block) {
  for (; bound_ < bindings_.size(); ++bound_) {
    const Binding& binding = bindings_[bound_];
    std::byte* memory = binding.replica->bind(*this, may_block);
    if (memory == nullptr) return false;
    binding.replica->map_for(location_);
    *binding.pointer = memory + binding.offset;
    binding.replica->unclaim();
  }
  return true;
}

void TrackedWork::withdraw_claims() noexcept {
  for (std::uint32_t index = bound_; index < bindings_.size(); ++index) {
    bindings_[index].replica->unclaim();
  }
}

bool TrackedWork::start() noexcept {
  if (!Work::start()) return false;
  for (const Binding& binding : bindings_) {
    // This reads as NaN, or as -1.
    if (binding.poisoned_bytes > 0) std::memset(*binding.pointer, 0xFF, binding.poisoned_bytes);
  }
  return true;
}

Chore::Chore(const char* call, ArrayState& array) : call_(call), array_(array) {
  array.retain();
  keep(array);
}

std::string Chore::label() const {
  return std::string(call_) + " of " + describe_array(array_.name());
}

}  // namespace runnel::detail
