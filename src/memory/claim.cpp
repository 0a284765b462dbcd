#include "memory/claim.hpp"

#include <utility>

namespace runnel::detail {

struct Claim::List {
  explicit List(Device /*device*/) {}

  SpinLock lock;  // Guards the rest, and the claims' links.
  Claim* newest = nullptr;
  std::size_t bytes = 0;
};

void Claim::stake() {
  if (staked_) return;
  List& list = per_device<List>(device_);
  const std::lock_guard guard(list.lock);
  if (staked_.exchange(true)) return;
  list.bytes += bytes_;
  newer_ = nullptr;
  older_ = std::exchange(list.newest, this);
  if (older_ != nullptr) older_->newer_ = this;
}

void Claim::withdraw() noexcept {
  if (!staked_) return;
  List& list = per_device<List>(device_);
  const std::lock_guard guard(list.lock);
  if (!staked_.exchange(false)) return;
  list.bytes -= bytes_;
  (newer_ == nullptr ? list.newest : newer_->older_) = older_;
  if (older_ != nullptr) older_->newer_ = newer_;
}

bool Claim::may_be_met(Pool& pool) const {
  if (!staked_ || is_host(device_)) return true;
  const std::size_t room = pool.room();
  List& list = per_device<List>(device_);
  const std::lock_guard guard(list.lock);
  if (!staked_ || list.bytes <= room) return true;
  std::size_t needed = bytes_;
  for (const Claim* claim = older_; claim != nullptr; claim = claim->older_) {
    needed += claim->bytes_;
    if (needed > room) return false;
  }
  return true;
}

}  // namespace runnel::detail
