#pragma once

#include <memory>

#include "core/recycler.hpp"
#include "core/sync.hpp"

namespace runnel::detail {

/// Objects that are kept for their next user. Any thread may call any member.
template <class T>
class Spares {
 public:
  /// Null if there is none.
  std::unique_ptr<T> take() {
    const Guard guard(lock_);
    if (spares_.empty()) return nullptr;
    std::unique_ptr<T> spare = std::move(spares_.back());
    spares_.pop_back();
    return spare;
  }

  void give_back(std::unique_ptr<T> spare) noexcept {
    const Guard guard(lock_);
    spares_.push_back(std::move(spare));
  }

 private:
  SpinLock lock_;
  RecycledVector<std::unique_ptr<T>> spares_ RUNNEL_GUARDED_BY(lock_);
};

}  // namespace runnel::detail
