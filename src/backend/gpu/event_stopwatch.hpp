#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "backend/gpu/context.hpp"
#include "backend/gpu_timing.hpp"
#include "core/locks.hpp"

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
  using TimingEvent = std::shared_ptr<std::remove_pointer_t<NativeEvent>>;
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

  TimingEvent take_event() RUNNEL_REQUIRES(mutex_);
  void renew_origin() RUNNEL_REQUIRES(mutex_);
  /// Returns false if the lap is not over.
  bool deliver(std::uint64_t tag, const Lap& lap) RUNNEL_REQUIRES(mutex_);

  Context& context_;
  Mutex mutex_;  // It is held across calls to the driver and to the sink.
  std::vector<NativeEvent> spare_events_ RUNNEL_GUARDED_BY(mutex_);
  std::map<std::uint64_t, Lap> laps_ RUNNEL_GUARDED_BY(mutex_);
  NativeStream idle_stream_ RUNNEL_GUARDED_BY(mutex_) = nullptr;
  Origin origin_ RUNNEL_GUARDED_BY(mutex_);
  Clock::time_point next_renewal_ RUNNEL_GUARDED_BY(mutex_);
};

}  // namespace runnel::detail
