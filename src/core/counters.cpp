#include "core/counters.hpp"

#include "core/internal.hpp"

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

Counters& counters_of(Device device) { return per_device<Counters>(device); }

void count_transfer(Device to, Device from, std::uint64_t bytes) {
  if (to == from) return;
  counters_of(to).bytes_copied_in += bytes;
  counters_of(from).bytes_copied_out += bytes;
}

}  // namespace runnel::detail

runnel::DeviceCounters runnel::Device::counters() const {
  return detail::counters_of(*this).snapshot();
}
