#include "memory/shortage.hpp"

#include "core/errors.hpp"
#include "core/outside_work.hpp"
#include "core/waiting.hpp"
#include "core/watchdog.hpp"

namespace runnel::detail {
namespace {

using namespace std::chrono_literals;

std::atomic<Reclaimer> installed_reclaimer = nullptr;
std::atomic<int> shortages = 0;  // The Shortage objects that are alive.

/// Tells how long it is since any timeline moved.
class Stillness {
 public:
  Clock::duration update(const Activity& activity) {
    const Clock::time_point now = Clock::now();
    if (std::exchange(progress_, activity.progress) != activity.progress) since_ = now;
    return now - since_;
  }

 private:
  std::uint64_t progress_ = Timeline::never;
  Clock::time_point since_;
};

Block* allocate_or_reclaim(Pool& pool, std::size_t bytes, Event user) {
  const Reclaimer reclaim = pool.is_managed() ? nullptr : installed_reclaimer.load();
  while (true) {
    if (Block* block = pool.try_allocate(bytes, user)) return block;
    // Blocks that are about to come free go before any more copies do.
    if (pool.has_draining() || reclaim == nullptr || !reclaim(pool.device())) return nullptr;
  }
}

[[noreturn]] void throw_out_of_memory(Pool& pool, std::size_t bytes, std::string_view purpose) {
  const Device device = pool.device();
  const std::size_t capacity = std::min(device.memory_bytes(), pool.limit());
  throw_error(ErrorCode::out_of_memory,
              "{} is out of memory: {} needs {} bytes, and Runnel has {} of {} in use{}",
              device.id(), purpose, bytes, counters_of(device).bytes_in_use.load(), capacity,
              capacity == pool.limit() ? " (RUNNEL_MEMORY_LIMIT)" : "");
}

Block* wait_for_memory(Pool& pool, std::size_t bytes, std::string_view purpose, Event user,
                       const Claim* claim) {
  if (bytes > std::min(pool.device().memory_bytes(), pool.limit())) {
    throw_out_of_memory(pool, bytes, purpose);
  }
  // A task or a message may be blocked for good, perhaps on this very allocation.
  constexpr auto patience_with_tasks = 5s;
  const Shortage shortage;
  const SleepScope scope({}, true);
  Stillness stillness;
  Watchdog watchdog;
  for (Backoff backoff(0us);; backoff.pause()) {
    attend_to_outside_work();
    const Activity activity = survey_activity();
    watchdog.check(activity.busy);
    const Clock::duration still = stillness.update(activity);
    const bool may_move = activity.on_host || activity.outside;
    const bool is_stuck = !activity.on_devices && still > (may_move ? patience_with_tasks : 10ms);
    if (claim != nullptr && !claim->is_staked()) return nullptr;
    if (claim != nullptr && !is_stuck && !claim->may_be_met(pool)) continue;
    if (Block* block = allocate_or_reclaim(pool, bytes, user)) return block;
    if (is_stuck) throw_out_of_memory(pool, bytes, purpose);
  }
}

}  // namespace

Shortage::Shortage() { ++shortages; }
Shortage::~Shortage() { --shortages; }

void set_reclaimer(Reclaimer reclaimer) { installed_reclaimer = reclaimer; }

Block& allocate_or_wait(Pool& pool, std::size_t bytes, std::string_view purpose, Event user) {
  Block* block = pool.try_allocate(bytes, user);
  return block != nullptr ? *block : *wait_for_memory(pool, bytes, purpose, user, nullptr);
}

Block* allocate_or_wait(Pool& pool, const Claim& claim, std::string_view purpose, Event user) {
  return wait_for_memory(pool, claim.bytes(), purpose, user, &claim);
}

void yield_to_shortages() {
  if (shortages.load(std::memory_order_relaxed) == 0) return;
  Stillness stillness;
  for (Backoff backoff(0us); shortages > 0; backoff.pause()) {
    attend_to_outside_work();
    if (stillness.update(survey_activity()) > 100ms) return;
  }
}

}  // namespace runnel::detail
