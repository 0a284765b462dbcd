#include "runnel/detail/reference_count.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/process.hpp"
#include "core/sync.hpp"

namespace runnel::detail {
namespace {

std::atomic<bool> bias_allowed = false;

bool membarrier(int command) { return syscall(SYS_membarrier, command, 0, 0) == 0; }

}  // namespace

bool ReferenceCount::allow_bias() {
  if (!bias_allowed) bias_allowed = membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
  return bias_allowed;
}

void ReferenceCount::take_bias() {
  // This changes nothing while the last bias is still being ended.
  if (bias_allowed) shared_.fetch_or(biased, std::memory_order_acquire);
}

bool ReferenceCount::release_shared() {
  constexpr std::int64_t last_while_biased = one | biased;
  std::int64_t seen = shared_.load(relaxed);
  while (!shared_.compare_exchange_weak(seen, seen == last_while_biased ? flags : seen - one,
                                        std::memory_order_acq_rel, relaxed)) {
  }
  if (seen != last_while_biased) return seen == one;

  if (!is_owner()) {
    // Without the fence the owner's part cannot be known, and a leak is the safe choice.
    if (is_forked_child() || !membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED)) return false;
    Backoff backoff(std::chrono::microseconds(200));
    while (changing_.load(std::memory_order_acquire)) backoff.pause();
  }
  const std::int64_t change = own_.exchange(0, relaxed) * one - flags;
  return shared_.fetch_add(change, std::memory_order_acq_rel) == -change;
}

}  // namespace runnel::detail
