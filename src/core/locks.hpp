// Locks, and annotations with which clang's -Wthread-safety checks what each of them guards.
// docs/architecture.md gives the order in which they are taken.
#pragma once

#include <atomic>
#include <mutex>

#ifdef __clang__
#define RUNNEL_LOCK_ATTRIBUTE(attribute) __attribute__((attribute))
#else
#define RUNNEL_LOCK_ATTRIBUTE(attribute)
#endif

/// On a variable: it may be used only while the lock is held.
#define RUNNEL_GUARDED_BY(lock) RUNNEL_LOCK_ATTRIBUTE(guarded_by(lock))
/// On a function: its caller must hold the locks.
#define RUNNEL_REQUIRES(...) RUNNEL_LOCK_ATTRIBUTE(requires_capability(__VA_ARGS__))
/// On a function: its caller must not hold the locks.
#define RUNNEL_EXCLUDES(...) RUNNEL_LOCK_ATTRIBUTE(locks_excluded(__VA_ARGS__))
/// On a function whose locking clang cannot follow. Say why beside it.
#define RUNNEL_UNCHECKED_LOCKING RUNNEL_LOCK_ATTRIBUTE(no_thread_safety_analysis)

namespace runnel::detail {

/// For sections of a few instructions. It yields, so a preempted holder is not starved.
class RUNNEL_LOCK_ATTRIBUTE(capability("lock")) SpinLock {
 public:
  bool try_lock() RUNNEL_LOCK_ATTRIBUTE(try_acquire_capability(true)) { return take(); }
  void lock() RUNNEL_LOCK_ATTRIBUTE(acquire_capability()) {
    if (!take()) lock_contended();
  }
  void unlock() RUNNEL_LOCK_ATTRIBUTE(release_capability()) {
    locked_.store(false, std::memory_order_release);
  }
  /// Tells clang that the lock is held where it cannot see that, as under a Transaction.
  void assume_held() const RUNNEL_LOCK_ATTRIBUTE(assert_capability()) {}

 private:
  bool take() { return !locked_.exchange(true, std::memory_order_acquire); }
  void lock_contended();

  std::atomic<bool> locked_ = false;
};

/// A std::mutex that clang knows as a lock.
class RUNNEL_LOCK_ATTRIBUTE(capability("lock")) Mutex {
 public:
  bool try_lock() RUNNEL_LOCK_ATTRIBUTE(try_acquire_capability(true)) { return mutex_.try_lock(); }
  void lock() RUNNEL_LOCK_ATTRIBUTE(acquire_capability()) { mutex_.lock(); }
  void unlock() RUNNEL_LOCK_ATTRIBUTE(release_capability()) { mutex_.unlock(); }

 private:
  std::mutex mutex_;
};

/// A std::lock_guard that clang can follow.
template <class Lock>
class RUNNEL_LOCK_ATTRIBUTE(scoped_lockable) Guard {
 public:
  explicit Guard(Lock& lock) RUNNEL_LOCK_ATTRIBUTE(acquire_capability(lock)) : lock_(lock) {
    lock.lock();
  }
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard() RUNNEL_LOCK_ATTRIBUTE(release_capability()) { lock_.unlock(); }

 private:
  Lock& lock_;
};

}  // namespace runnel::detail
