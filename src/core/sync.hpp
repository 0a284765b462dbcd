// The smallest tools for waiting: a pause, a paced polling loop and a word to sleep on.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "core/locks.hpp"

namespace runnel::detail {

using Clock = std::chrono::steady_clock;

/// Data that different threads write is kept this far apart.
constexpr std::size_t cache_line = 64;

inline void cpu_relax() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Starts to take some cache lines away from the core that last wrote them.
template <std::size_t Lines = 1>
void prefetch_to_write(const void* memory) {
  for (std::size_t line = 0; line < Lines; ++line) {
    const char* address = static_cast<const char*>(memory) + line * cache_line;
#ifdef __x86_64__
    // Without -mprfchw the builtin fetches for reading, and the write must then ask again.
    asm volatile("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
#endif
  }
}

/// Sleepers read epoch(), check their condition, and then sleep. Whoever changes the condition
/// afterwards wakes them, so no wake-up is lost.
class Bell {
 public:
  [[nodiscard]] std::uint32_t epoch() const { return epoch_.load(); }
  void sleep(std::uint32_t seen);
  void sleep(std::uint32_t seen, Clock::duration at_most);
  void wake_one();
  void wake_all();

 private:
  std::atomic<std::uint32_t> epoch_ = 0;
};

/// Paces a loop that polls: it spins, then yields, then sleeps for a small part of the time spent.
class Backoff {
 public:
  explicit Backoff(Clock::duration busy_for) : busy_for_(busy_for) {}

  void pause();
  /// As of a recent pause.
  [[nodiscard]] Clock::duration elapsed() const { return elapsed_; }
  [[nodiscard]] bool is_sleeping() const { return elapsed_ >= busy_for_; }

 private:
  Clock::duration busy_for_;
  Clock::duration elapsed_{};
  Clock::time_point start_;
  unsigned pauses_ = 0;
};

template <class T>
bool raise_to(std::atomic<T>& highest, T value) {
  T seen = highest.load(std::memory_order_relaxed);
  while (seen < value) {
    if (highest.compare_exchange_weak(seen, value)) return true;
  }
  return false;
}

/// The one T of the process. It is never destroyed, since helper threads and the destructors of the
/// user's globals may use it until the very end.
template <class T>
T& immortal() {
  static T* const instance = new T();
  return *instance;
}

}  // namespace runnel::detail
