#include "backend/counters.hpp"

namespace runnel::detail {

void Counters::enrol(Tally& tally) {
  tally.next = tallies_.load();
  while (!tallies_.compare_exchange_weak(tally.next, &tally)) {
  }
}

DeviceCounters Counters::snapshot() const {
  std::uint64_t launches = 0;
  for (const Tally* tally = tallies_; tally != nullptr; tally = tally->next) {
    launches += tally->count;
  }
  return {launches,         deferred_launches,     replayed_launches,
          streams_created,  native_events_created, bytes_copied_in,
          bytes_copied_out, device_wide_waits,     allocations,
          bytes_in_use,     peak_bytes_in_use,     bytes_reserved};
}

}  // namespace runnel::detail
