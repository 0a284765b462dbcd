// CUPTI's activity records, matched to operations by the driver call that each came from.
#include "backend/cuda/activity_trace.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <mutex>
#include <vector>

#include "backend/call_gate.hpp"
#include "backend/cuda/clock_map.hpp"
#include "backend/cuda/cupti.hpp"
#include "backend/cuda/driver_calls.hpp"
#include "backend/gpu_timing.hpp"
#include "backend/record_buffers.hpp"
#include "core/signals.hpp"

namespace runnel::detail {
namespace {

// Plain CUPTI_ACTIVITY_KIND_KERNEL would run all kernels one after another.
constexpr std::array traced_kinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                  CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};
constexpr std::size_t most_calls = std::size_t{1} << 20;
constexpr std::size_t most_open_graphs = 1024;
constexpr std::chrono::milliseconds gate_patience(50);

struct GpuActivity {
  std::uint32_t correlation;
  std::uint64_t node, start, end;
};

/// Later versions of each record only add fields at its end.
template <class Record>
GpuActivity read_as(const CUpti_Activity& erased) {
  const auto& record = reinterpret_cast<const Record&>(erased);
  return {record.correlationId, record.graphNodeId, record.start, record.end};
}

std::optional<GpuActivity> read_activity(const CUpti_Activity& record) {
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return read_as<CUpti_ActivityKernel9>(record);
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      return read_as<CUpti_ActivityMemcpy5>(record);
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      return read_as<CUpti_ActivityMemcpyPtoP4>(record);
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return read_as<CUpti_ActivityMemset4>(record);
    default:
      return std::nullopt;
  }
}

std::uint64_t read_cuptis_clock() {
  std::uint64_t timestamp = 0;
  return cupti().cuptiGetTimestamp(&timestamp) == CUPTI_SUCCESS ? timestamp : 0;
}

/// Reading the count resets it.
std::size_t take_dropped_count() {
  std::size_t dropped = 0;
  cupti().cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped);
  return dropped;
}

/// The latest calls that were made for operations.
class CallLog {
 public:
  struct Call {
    std::uint32_t correlation, nodes;
    std::uint64_t tag;
  };

  void add(const Call& call) {
    const std::lock_guard guard(lock_);
    // The numbers wrap in a long run, so only those less than half the range apart can be compared.
    while (!calls_.empty() && (calls_.size() >= most_calls ||
                               call.correlation - calls_[0].correlation + (1U << 24) > 1U << 30)) {
      calls_.pop_front();
    }
    calls_.push_back(call);
    for (auto at = calls_.end() - 1; at != calls_.begin() && precedes(*at, at[-1]); --at) {
      std::iter_swap(at, at - 1);
    }
  }

  std::optional<Call> find(std::uint32_t correlation) {
    const std::lock_guard guard(lock_);
    const auto is_at = [&](std::size_t place) {
      return place < calls_.size() && calls_[place].correlation == correlation;
    };
    // Records mostly come in the order of their calls, and a search holds up the launching thread.
    if (!is_at(++last_found_)) {
      last_found_ = std::lower_bound(calls_.begin(), calls_.end(), Call{correlation}, precedes) -
                    calls_.begin();
    }
    return is_at(last_found_) ? std::optional(calls_[last_found_]) : std::nullopt;
  }

  void clear() {
    const std::lock_guard guard(lock_);
    calls_ = {};
  }

 private:
  static bool precedes(const Call& a, const Call& b) {
    return static_cast<std::int32_t>(a.correlation - b.correlation) < 0;
  }

  SpinLock lock_;           // Guards the rest.
  std::deque<Call> calls_;  // Ascending.
  std::size_t last_found_ = 0;
};

class ActivityTrace {
 public:
  static ActivityTrace& instance() { return immortal<ActivityTrace>(); }

  void digest(std::span<std::uint8_t> buffer, std::size_t bytes) {
    if (buffer.data() == nullptr) return;
    clock.sample(read_cuptis_clock);
    CUpti_Activity* record = nullptr;
    while (cupti().cuptiActivityGetNextRecord(buffer.data(), bytes, &record) == CUPTI_SUCCESS) {
      if (const std::optional<GpuActivity> activity = read_activity(*record)) attribute(*activity);
    }
    buffers.give_back(buffer, bytes);
  }

  std::atomic<TimingSink*> sink = nullptr;
  /// CUPTI would take Runnel's clock as a callback, but can never be made to forget one. So its
  /// clock is left as it is: the default, or another tool's.
  ClockMap clock;
  CallLog calls;
  RecordBuffers buffers;
  bool is_on = false;  ///< For the thread that starts and stops it.

 private:
  void attribute(const GpuActivity& activity) {
    const std::optional<CallLog::Call> call = calls.find(activity.correlation);
    if (!call) return;  // The program's own work, outside any operation.
    if (call->nodes == 1) return deliver(call->tag, activity);

    // A graph's kernels share one call, and their ids ascend in the order they were added.
    const std::lock_guard guard(graphs_mutex_);
    std::vector<GpuActivity>& kernels = open_graphs_[call->tag];
    kernels.push_back(activity);
    if (kernels.size() == call->nodes) {
      std::ranges::sort(kernels, {}, &GpuActivity::node);
      for (std::uint32_t node = 0; node < call->nodes; ++node) {
        deliver(call->tag + node, kernels[node]);
      }
      open_graphs_.erase(call->tag);
    }
    if (open_graphs_.size() > most_open_graphs) open_graphs_.erase(open_graphs_.begin());
  }

  void deliver(std::uint64_t tag, const GpuActivity& activity) {
    if (activity.start == 0 || activity.end < activity.start) return sink.load()->on_lost(1);
    sink.load()->on_interval(tag, clock.convert(activity.start), clock.convert(activity.end));
  }

  std::mutex graphs_mutex_;  // Guards open_graphs_.
  std::map<std::uint64_t, std::vector<GpuActivity>> open_graphs_;
};

void CUPTIAPI on_buffer_wanted(std::uint8_t** buffer, std::size_t* bytes, std::size_t* most) {
  // Given none, CUPTI counts what it then drops.
  const std::span<std::uint8_t> taken = ActivityTrace::instance().buffers.take();
  *buffer = taken.data();
  *bytes = taken.size();
  *most = 0;
}

void CUPTIAPI on_buffer_done(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                             std::size_t capacity, std::size_t bytes) {
  ActivityTrace::instance().digest({buffer, capacity}, bytes);
}

}  // namespace

void note_correlation(std::uint32_t id) noexcept {
  if (const ActivityTag* tag = ActivityTag::current()) {
    ActivityTrace::instance().calls.add({id, tag->nodes(), tag->first()});
  }
}

std::string why_no_activity_library() { return cupti().why_none; }

std::optional<std::string> start_activity_trace(TimingSink& sink) {
  ActivityTrace& trace = ActivityTrace::instance();
  trace.sink = &sink;
  if (trace.is_on) return std::nullopt;
  if (auto why_not = report_driver_calls(Interest::timing)) return why_not;
  const Cupti& api = cupti();
  // No traced call may escape the gate's count, so those that it has not seen get time to end.
  (void)CallGate::instance().shut(gate_patience);
  let_earlier_calls_end();
  trace.clock.clear();
  trace.clock.sample(read_cuptis_clock);
  take_dropped_count();          // They were an earlier tool's.
  const SignalsBlocked blocked;  // CUPTI starts a thread.
  CUptiResult result = api.cuptiActivityRegisterCallbacks(on_buffer_wanted, on_buffer_done);
  for (const CUpti_ActivityKind kind : traced_kinds) {
    if (result == CUPTI_SUCCESS) result = api.cuptiActivityEnable(kind);
  }
  CallGate::instance().open();
  trace.is_on = result == CUPTI_SUCCESS;
  if (trace.is_on) return std::nullopt;
  stop_activity_trace();
  return api.describe(result);
}

void flush_activity_trace() {
  // Unless forced, CUPTI withholds a whole buffer for one unrelated kernel that is still running.
  // But CUPTI 13.0 crashes if that takes the buffer in which another thread's call is writing.
  CallGate& gate = CallGate::instance();
  const bool may_force = gate.shut(gate_patience);
  cupti().cuptiActivityFlushAll(may_force ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
  gate.open();
  const std::size_t dropped = take_dropped_count();
  if (dropped > 0) ActivityTrace::instance().sink.load()->on_lost(dropped);
}

void stop_activity_trace() {
  ActivityTrace& trace = ActivityTrace::instance();
  trace.calls.clear();
  // CUPTI 13.0 crashes if a kind is disabled while another thread is in a launch or a copy. If one
  // stays there, tracing stays on until the next stop, and its records match no operation.
  CallGate& gate = CallGate::instance();
  if (!gate.shut(gate_patience)) return gate.open();
  for (const CUpti_ActivityKind kind : traced_kinds) cupti().cuptiActivityDisable(kind);
  cupti().cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);  // It returns every buffer.
  take_dropped_count();  // The next tool would take them for its own.
  trace.buffers.shrink();
  gate.retire();
  trace.is_on = false;
  stop_reporting_driver_calls(Interest::timing);
}

}  // namespace runnel::detail
