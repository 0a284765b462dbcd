#pragma once

#include <atomic>

#include "core/sync.hpp"

namespace runnel::detail {

/// Something for a helper thread to run. It is in at most one queue at a time.
class Runnable {
 public:
  virtual void run() noexcept = 0;

  Runnable* next_runnable = nullptr;

 protected:
  ~Runnable() = default;
};

/// First in, first out, for any number of threads at both ends.
class alignas(cache_line) RunQueue {
 public:
  [[nodiscard]] bool empty() const { return first_.load() == nullptr; }

  /// Appends a linked list.
  void push(Runnable& first, Runnable& last) {
    last.next_runnable = nullptr;
    const Guard guard(lock_);
    if (last_ == nullptr) {
      first_ = &first;
    } else {
      last_->next_runnable = &first;
    }
    last_ = &last;
  }

  Runnable* pop() {
    if (empty()) return nullptr;
    const Guard guard(lock_);
    Runnable* first = first_.load(std::memory_order_relaxed);
    if (first == nullptr) return nullptr;
    first_.store(first->next_runnable, std::memory_order_relaxed);
    if (first == last_) last_ = nullptr;
    return first;
  }

 private:
  SpinLock lock_;
  std::atomic<Runnable*> first_ = nullptr;  // Written under the lock.
  Runnable* last_ RUNNEL_GUARDED_BY(lock_) = nullptr;
};

}  // namespace runnel::detail
