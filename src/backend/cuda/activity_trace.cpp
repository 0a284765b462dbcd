#include "backend/cuda/activity_trace.hpp"

#include <algorithm>
#include <array>

#include "backend/cuda/cupti_client.hpp"
#include "core/signals.hpp"

namespace runnel::detail {
namespace {

// Plain CUPTI_ACTIVITY_KIND_KERNEL would run all kernels one after another.
constexpr std::array traced_kinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                  CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};
constexpr std::size_t most_open_graphs = 1024;
constexpr std::chrono::milliseconds gate_patience(50);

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

void CUPTIAPI on_buffer_wanted(std::uint8_t** buffer, std::size_t* bytes, std::size_t* most) {
  // Given none, CUPTI counts what it then drops.
  const std::span<std::uint8_t> taken = CuptiClient::instance().trace.take_buffer();
  *buffer = taken.data();
  *bytes = taken.size();
  *most = 0;
}

void CUPTIAPI on_buffer_done(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                             std::size_t capacity, std::size_t bytes) {
  CuptiClient::instance().trace.read_buffer({buffer, capacity}, bytes);
}

}  // namespace

void ActivityTrace::sample_clocks() {
  clock_.sample([this] {
    std::uint64_t timestamp = 0;
    return api_.cuptiGetTimestamp(&timestamp) == CUPTI_SUCCESS ? timestamp : 0;
  });
}

std::size_t ActivityTrace::take_dropped_count() {
  std::size_t dropped = 0;
  api_.cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped);
  return dropped;
}

void ActivityTrace::read_buffer(std::span<std::uint8_t> buffer, std::size_t bytes) {
  if (buffer.data() == nullptr) return;
  sample_clocks();
  CUpti_Activity* record = nullptr;
  while (api_.cuptiActivityGetNextRecord(buffer.data(), bytes, &record) == CUPTI_SUCCESS) {
    if (const std::optional<GpuActivity> activity = read_activity(*record)) attribute(*activity);
  }
  buffers_.give_back(buffer, bytes);
}

void ActivityTrace::attribute(const GpuActivity& activity) {
  const std::optional<CallLog::Call> call = calls_.find(activity.correlation);
  if (!call) return;  // The program's own work, outside any operation.
  if (call->nodes == 1) return deliver(call->tag, activity);

  // A graph's kernels share one call, and their ids ascend in the order they were added.
  const Guard guard(graphs_mutex_);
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

void ActivityTrace::deliver(std::uint64_t tag, const GpuActivity& activity) {
  if (activity.start == 0 || activity.end < activity.start) return sink_.load()->on_lost(1);
  sink_.load()->on_interval(tag, clock_.convert(activity.start), clock_.convert(activity.end));
}

std::optional<std::string> ActivityTrace::start(TimingSink& sink) {
  sink_ = &sink;
  if (is_on_) return std::nullopt;
  if (auto why_not = subscription_.change(Interest::timing, true)) return why_not;
  // No traced call may escape the gate's count, so those that it has not seen get time to end.
  (void)gate_.shut(gate_patience);
  let_earlier_calls_end();
  clock_.clear();
  sample_clocks();
  take_dropped_count();          // They were an earlier tool's.
  const SignalsBlocked blocked;  // CUPTI starts a thread.
  CUptiResult result = api_.cuptiActivityRegisterCallbacks(on_buffer_wanted, on_buffer_done);
  for (const CUpti_ActivityKind kind : traced_kinds) {
    if (result == CUPTI_SUCCESS) result = api_.cuptiActivityEnable(kind);
  }
  gate_.open();
  is_on_ = result == CUPTI_SUCCESS;
  if (is_on_) return std::nullopt;
  stop();
  return api_.describe(result);
}

void ActivityTrace::flush() {
  // Unless forced, CUPTI withholds a whole buffer for one unrelated kernel that is still running.
  // But CUPTI 13.0 crashes if that takes the buffer in which another thread's call is writing.
  const bool may_force = gate_.shut(gate_patience);
  api_.cuptiActivityFlushAll(may_force ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
  gate_.open();
  const std::size_t dropped = take_dropped_count();
  if (dropped > 0) sink_.load()->on_lost(dropped);
}

void ActivityTrace::stop() {
  calls_.clear();
  // CUPTI 13.0 crashes if a kind is disabled while another thread is in a launch or a copy. If one
  // stays there, tracing stays on until the next stop, and its records match no operation.
  if (!gate_.shut(gate_patience)) return gate_.open();
  for (const CUpti_ActivityKind kind : traced_kinds) api_.cuptiActivityDisable(kind);
  api_.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);  // It returns every buffer.
  take_dropped_count();  // The next tool would take them for its own.
  buffers_.shrink();
  gate_.retire();
  is_on_ = false;
  subscription_.change(Interest::timing, false);
}

}  // namespace runnel::detail
