#include "array/tracked_work.hpp"

#include <cstring>

namespace runnel::detail {

TrackedWork::Extras& TrackedWork::extras() {
  if (!extras_) extras_ = std::make_unique<Extras>();
  return *extras_;
}

void TrackedWork::map_after_binding(Replica& replica) {
  extras().unmapped.push_back(&replica);
  has_own_preparation = true;
}

void TrackedWork::poison_at_start(const Use& use, const Uses& uses) {
  const bool is_also_kept = std::ranges::any_of(uses, [&](const Use& other) {
    return other.access != Access::overwrite && other.overlaps(use);
  });
  if (is_also_kept) return;
  extras().poisoned.push_back({use.pointer, use.array->bytes_of(use.end - use.begin)});
}

void TrackedWork::after_binding() {
  if (!extras_) return;
  for (Replica* replica : extras_->unmapped) replica->map_for(location_);
}

bool TrackedWork::start() noexcept {
  if (!Work::start()) return false;
  if (!extras_) return true;
  // This reads as NaN, or as -1.
  for (const auto& [pointer, bytes] : extras_->poisoned) std::memset(*pointer, 0xFF, bytes);
  return true;
}

ArrayWork::ArrayWork(const char* call, ArrayState& array) : call_(call), array_(array) {
  array.retain();
  keep(array);
}

std::string ArrayWork::label() const {
  return std::string(call_) + " of " + describe_array(array_.name());
}

}  // namespace runnel::detail
