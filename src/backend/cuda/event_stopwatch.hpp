#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "backend/cuda/context.hpp"
#include "backend/gpu_timing.hpp"

namespace runnel::detail {

/// The driver gives only the time between two events, as a float. So each lap is measured from a
/// recent event whose time on the host's clock is known.
class EventStopwatch final : public Stopwatch {
 public:
  explicit EventStopwatch(Context& context) : context_(context) {}

  void start(Stream& stream, std::uint64_t tag, TimingSink& sink) noexcept override;
  void stop(Stream& stream, std::uint64_t tag, Event operation) noexcept override;
  void flush() noexcept override;

 private:
  /// Goes back to the spares when the last owner lets go, which is done under the mutex.
  using TimingEvent = std::shared_ptr<CUevent_st>;
  struct Origin {
    TimingEvent event;
    Clock::time_point time;
  };
  struct Lap {
    TimingSink* sink;
    Origin origin;
    TimingEvent start, end;
    Event operation = {};  ///< Set once `end` is recorded.
  };

  TimingEvent take_event();
  void renew_origin();
  /// Returns false if the lap is not over.
  bool deliver(std::uint64_t tag, const Lap& lap);

  Context& context_;
  std::mutex mutex_;  // Guards the rest.
  std::vector<CUevent> spare_events_;
  std::map<std::uint64_t, Lap> laps_;
  CUstream idle_stream_ = nullptr;
  Origin origin_;
  Clock::time_point next_renewal_;
};

}  // namespace runnel::detail
