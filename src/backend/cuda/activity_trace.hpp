// CUPTI's activity records, matched to operations by the driver call that each came from.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "backend/cuda/call_subscription.hpp"
#include "backend/cuda/clock_map.hpp"
#include "backend/gpu_timing.hpp"
#include "backend/record_buffers.hpp"

namespace runnel::detail {

/// When one kernel, copy or fill ran, on CUPTI's clock.
struct GpuActivity {
  std::uint32_t correlation;
  std::uint64_t node, start, end;
};

class ActivityTrace {
 public:
  ActivityTrace(const Cupti& api, CallGate& gate, CallLog& calls, CallSubscription& subscription)
      : api_(api), gate_(gate), calls_(calls), subscription_(subscription) {}

  // One thread at a time calls these three. gpu_timing.hpp says what they do.
  std::optional<std::string> start(TimingSink& sink);
  void flush();
  void stop();

  // CUPTI calls these two, on any thread.
  std::span<std::uint8_t> take_buffer() { return buffers_.take(); }
  /// Delivers the records in the first `bytes` of the buffer, and takes the buffer back.
  void read_buffer(std::span<std::uint8_t> buffer, std::size_t bytes);

 private:
  void sample_clocks();
  /// How many records CUPTI has dropped since the last call.
  std::size_t take_dropped_count();
  void attribute(const GpuActivity& activity);
  void deliver(std::uint64_t tag, const GpuActivity& activity);

  const Cupti& api_;
  CallGate& gate_;
  CallLog& calls_;
  CallSubscription& subscription_;

  std::atomic<TimingSink*> sink_ = nullptr;
  // CUPTI would take Runnel's clock as a callback, but can never be made to forget one. So its
  // clock is left as it is: the default, or another tool's.
  ClockMap clock_;
  RecordBuffers buffers_;
  bool is_on_ = false;

  Mutex graphs_mutex_;  // It is held while the sink is given the times of a graph's kernels.
  /// The records so far of each graph that has more to come, by its first tag.
  std::map<std::uint64_t, std::vector<GpuActivity>> open_graphs_ RUNNEL_GUARDED_BY(graphs_mutex_);
};

}  // namespace runnel::detail
