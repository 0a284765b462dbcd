// A stand-in for CUPTI. It records launches, and notes the uses that would crash the real one.
#pragma once

#include <cstdint>
#include <functional>

namespace stand_in {

/// A launch as CUPTI sees it: the subscriber hears of both ends, and it takes a buffer if traced.
void traced_launch(const std::function<void()>& meanwhile);

/// What another tool does to give CUPTI its own clock.
void set_cuptis_clock(std::uint64_t (*clock)());
std::uint64_t read_cuptis_clock();
void set_cuptis_version(std::uint32_t version);
void drop_records(int count);

struct Tracing {
  bool is_on, has_subscriber;
  int buffers_held, forced_flushes, dropped_records;
  int crashes;  ///< Forced flushes and stops during a traced launch.
};
Tracing tracing();

}  // namespace stand_in
