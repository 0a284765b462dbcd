#include "core/sync.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <ctime>
#include <thread>

#include "core/cores.hpp"

namespace runnel::detail {
namespace {

using namespace std::chrono_literals;

void futex(std::atomic<std::uint32_t>& word, int operation, std::uint32_t value,
           const timespec* timeout = nullptr) {
  syscall(SYS_futex, &word, operation, value, timeout, nullptr, 0);
}

}  // namespace

void SpinLock::lock_contended() {
  Backoff backoff(200us);
  while (locked_.load(std::memory_order_relaxed) || !take()) backoff.pause();
}

void Bell::sleep(std::uint32_t seen) { futex(epoch_, FUTEX_WAIT_PRIVATE, seen); }

void Bell::sleep(std::uint32_t seen, Clock::duration at_most) {
  const auto nanoseconds = std::max<std::int64_t>(std::chrono::nanoseconds(at_most).count(), 0);
  const timespec timeout{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  futex(epoch_, FUTEX_WAIT_PRIVATE, seen, &timeout);
}

void Bell::wake_one() {
  ++epoch_;
  futex(epoch_, FUTEX_WAKE_PRIVATE, 1);
}

void Bell::wake_all() {
  ++epoch_;
  futex(epoch_, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void Backoff::pause() {
  if (is_sleeping()) {
    std::this_thread::sleep_for(std::clamp<Clock::duration>(elapsed_ / 64, 1us, 2ms));
  } else if (has_one_cpu()) {
    std::this_thread::yield();
  } else if (++pauses_ % 16 != 0) {
    cpu_relax();
    return;
  } else if (elapsed_ > 20us) {
    std::this_thread::yield();
  }
  const auto now = Clock::now();
  if (start_ == Clock::time_point{}) start_ = now;
  elapsed_ = now - start_;
}

}  // namespace runnel::detail
