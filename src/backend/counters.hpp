#pragma once

#include <atomic>
#include <cstdint>

#include "runnel/device.hpp"

namespace runnel::detail {

/// The live form of DeviceCounters.
class Counters {
 public:
  using Count = std::atomic<std::uint64_t>;

  /// A count of launches for one writer alone, so that counting needs no locked instruction.
  struct Tally {
    void add_one() { count.store(count.load(std::memory_order_relaxed) + 1, relaxed); }

    Count count = 0;
    Tally* next = nullptr;
  };
  /// The tally must last for ever.
  void enrol(Tally& tally);

  [[nodiscard]] DeviceCounters snapshot() const;

  Count deferred_launches = 0, replayed_launches = 0;
  Count streams_created = 0, native_events_created = 0;
  Count bytes_copied_in = 0, bytes_copied_out = 0, device_wide_waits = 0;
  Count allocations = 0, bytes_in_use = 0, peak_bytes_in_use = 0, bytes_reserved = 0;

 private:
  static constexpr auto relaxed = std::memory_order_relaxed;

  std::atomic<Tally*> tallies_ = nullptr;  // A list that only grows.
};

}  // namespace runnel::detail
