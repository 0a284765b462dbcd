#include "stand_in_cupti.hpp"

#include <cupti.h>

#include <atomic>
#include <chrono>
#include <cstring>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

namespace {

constexpr CUpti_CallbackId launch_id = CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel;
// It is newer than the driver, as CUPTI 13.1 is beside driver 580, and so names a function more.
constexpr CUpti_CallbackId newer_id = CUPTI_DRIVER_TRACE_CBID_SIZE;

std::uint64_t wall_clock() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::atomic<CUpti_TimestampCallbackFunc> current_clock = wall_clock;
std::atomic<std::uint32_t> last_correlation = 0, current_version = 130400;

std::mutex state_mutex;  // Guards all of these.
stand_in::Tracing state{};
int open_launches = 0;
bool reports_launches = false;
CUpti_CallbackFunc on_call = nullptr;
void* subscriber_data = nullptr;
CUpti_BuffersCallbackRequestFunc ask_for_buffer = nullptr;
CUpti_BuffersCallbackCompleteFunc return_buffer = nullptr;
std::vector<std::span<std::uint8_t>> held_buffers;

template <class Change>
CUptiResult change_state(Change change) {
  const std::lock_guard guard(state_mutex);
  change();
  return CUPTI_SUCCESS;
}

void report(CUpti_ApiCallbackSite site, std::uint32_t correlation) {
  std::unique_lock lock(state_mutex);
  if (!state.has_subscriber || !reports_launches) return;
  const CUpti_CallbackFunc callback = on_call;
  void* const data = subscriber_data;
  lock.unlock();
  const CUpti_CallbackData call{.callbackSite = site, .correlationId = correlation};
  callback(data, CUPTI_CB_DOMAIN_DRIVER_API, launch_id, &call);
}

}  // namespace

void stand_in::set_cuptis_version(std::uint32_t version) { current_version = version; }

void stand_in::traced_launch(const std::function<void()>& meanwhile) {
  const bool began_traced = tracing().is_on;
  CUpti_ActivityKernel9 record{};
  record.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  record.correlationId = ++last_correlation;
  report(CUPTI_API_ENTER, record.correlationId);
  std::uint8_t* buffer = nullptr;
  int traced = 0;
  change_state([&] {
    if (!began_traced || !state.is_on) return;
    open_launches += traced = 1;
    std::size_t bytes = 0;
    std::size_t most_records = 0;
    ask_for_buffer(&buffer, &bytes, &most_records);
    if (buffer != nullptr) held_buffers.emplace_back(buffer, bytes);
  });
  record.start = read_cuptis_clock();
  meanwhile();
  record.end = read_cuptis_clock();
  change_state([&] {
    if (buffer != nullptr) std::memcpy(buffer, &record, sizeof record);
    open_launches -= traced;
  });
  report(CUPTI_API_EXIT, record.correlationId);
}

void stand_in::set_cuptis_clock(std::uint64_t (*clock)()) { current_clock = clock; }
std::uint64_t stand_in::read_cuptis_clock() { return current_clock.load()(); }

void stand_in::drop_records(int count) {
  change_state([&] { state.dropped_records += count; });
}

stand_in::Tracing stand_in::tracing() {
  const std::lock_guard guard(state_mutex);
  state.buffers_held = static_cast<int>(held_buffers.size());
  return state;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

CUptiResult cuptiGetResultString(CUptiResult /*result*/, const char** text) {
  *text = "an error of the stand-in";
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* /*handle*/, CUpti_CallbackFunc callback,
                           void* data) {
  return change_state([&] {
    state.has_subscriber = true;
    on_call = callback;
    subscriber_data = data;
  });
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle /*handle*/) {
  return change_state([] { state.has_subscriber = false; });
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain /*domain*/, std::uint32_t id,
                                 const char** name) {
  *name = id == launch_id ? "cuLaunchKernel" : "cuOfANewerDriver";
  return id == launch_id || id == newer_id ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiEnableCallback(std::uint32_t enable, CUpti_SubscriberHandle /*handle*/,
                                CUpti_CallbackDomain /*domain*/, CUpti_CallbackId id) {
  if (id != launch_id) return CUPTI_ERROR_INVALID_PARAMETER;
  return change_state([&] { reports_launches = enable != 0; });
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  return change_state([&] {
    ask_for_buffer = request;
    return_buffer = complete;
  });
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
  if (clock == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  current_clock = clock;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetVersion(std::uint32_t* version) {
  *version = current_version;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(std::uint64_t* timestamp) {
  *timestamp = stand_in::read_cuptis_clock();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind /*kind*/) {
  return change_state([] { state.is_on = true; });
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind /*kind*/) {
  return change_state([] {
    state.is_on = false;
    if (open_launches > 0) ++state.crashes;
  });
}

CUptiResult cuptiActivityFlushAll(std::uint32_t flags) {
  return change_state([&] {
    const bool forced = (flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != 0;
    if (forced) ++state.forced_flushes;
    if (open_launches > 0) {
      if (forced) ++state.crashes;
      return;
    }
    for (const auto buffer : held_buffers) {
      return_buffer(nullptr, 0, buffer.data(), buffer.size(), sizeof(CUpti_ActivityKernel9));
    }
    held_buffers.clear();
  });
}

// Each buffer holds one record.
CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t /*bytes*/,
                                       CUpti_Activity** record) {
  if (*record != nullptr) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(buffer);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, std::uint32_t /*stream*/,
                                              std::size_t* dropped) {
  return change_state([&] { *dropped = std::exchange(state.dropped_records, 0); });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
