#include "backend/cuda/call_subscription.hpp"

#include <cstdio>
#include <thread>

#include "backend/gpu_timing.hpp"

namespace runnel::detail {
namespace {

using Kind = DriverCall::Kind;
using Interests = CallSubscription::Interests;

bool has(Interests interests, Interest interest) { return interests[static_cast<int>(interest)]; }

bool may_enqueue(Kind kind) { return kind == Kind::work || kind == Kind::unknown; }

bool is_wanted(Kind kind, Interests interests) {
  if (kind == Kind::harmless) return false;
  if (has(interests, Interest::checking)) return true;
  if (has(interests, Interest::fencing)) return kind <= Kind::destroy;
  return has(interests, Interest::timing) && may_enqueue(kind);
}

void show(CallListener& listener, const CallShape& shape, const CUpti_CallbackData& data) {
  const bool entering = data.callbackSite == CUPTI_API_ENTER;
  if (!entering && *static_cast<const CUresult*>(data.functionReturnValue) != CUDA_SUCCESS) return;
  const Context::OwnCalls own_calls;
  DriverCall call{shape.kind, data.functionName};
  if (shape.read != nullptr) shape.read(data.functionParams, call);
  if (call.stream == nullptr) {
    call.stream = shape.per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  }
  if (shape.launches_kernel) call.kernel = data.symbolName;
  if (entering) {
    listener.before(call);
  } else {
    listener.after(call);
  }
}

}  // namespace

std::optional<std::string> CallSubscription::change(Interest interest, bool wanted) {
  if (!api_.why_none.empty()) return api_.why_none;
  const Guard guard(mutex_);
  if (shapes_.empty()) list_functions();
  CUptiResult result = CUPTI_SUCCESS;
  if (interests_.none()) result = api_.cuptiSubscribe(&subscriber_, &on_call, this);
  if (result != CUPTI_SUCCESS) return api_.describe(result);
  if (api_.leaks_beside_graphs()) has_used_leaking_cupti = true;

  const Interests former = interests_;
  interests_[static_cast<int>(interest)] = wanted;
  result = enable_callbacks(former);
  if (result != CUPTI_SUCCESS) interests_[static_cast<int>(interest)] = false;
  if (interests_.none()) {
    let_earlier_calls_end();  // A call that began with a subscriber may crash without it.
    api_.cuptiUnsubscribe(subscriber_);
  }
  return result == CUPTI_SUCCESS ? std::nullopt : std::optional(api_.describe(result));
}

/// The loaded CUPTI may know more functions than the headers did.
void CallSubscription::list_functions() {
  for (CUpti_CallbackId id = 0; id < 4 * CUPTI_DRIVER_TRACE_CBID_SIZE; ++id) {
    const char* name = nullptr;
    const bool exists =
        id > 0 &&
        api_.cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) == CUPTI_SUCCESS &&
        name != nullptr && std::string_view(name).starts_with("cu");
    shapes_.push_back(exists ? shape_of(name) : CallShape{Kind::harmless});
  }
}

CUptiResult CallSubscription::enable_callbacks(Interests former) {
  for (CUpti_CallbackId id = 0; id < shapes_.size(); ++id) {
    const bool wanted = is_wanted(shapes_[id].kind, interests_);
    if (wanted == is_wanted(shapes_[id].kind, former)) continue;
    const CUptiResult result =
        api_.cuptiEnableCallback(wanted, subscriber_, CUPTI_CB_DOMAIN_DRIVER_API, id);
    // A CUPTI that is newer than the driver refuses the functions that the driver lacks.
    if (result != CUPTI_SUCCESS && result != CUPTI_ERROR_INVALID_PARAMETER) return result;
  }
  return CUPTI_SUCCESS;
}

void CUPTIAPI CallSubscription::on_call(void* self, CUpti_CallbackDomain domain,
                                        CUpti_CallbackId id, const void* erased) {
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API) return;
  const auto& data = *static_cast<const CUpti_CallbackData*>(erased);
  const auto& subscription = *static_cast<const CallSubscription*>(self);
  const CallShape& shape = subscription.shapes_[id];
  if (may_enqueue(shape.kind)) {
    if (data.callbackSite == CUPTI_API_ENTER) {
      subscription.gate_.enter();
      if (const ActivityTag* tag = ActivityTag::current()) {
        subscription.log_.add({data.correlationId, tag->nodes(), tag->first()});
      }
    } else {
      subscription.gate_.leave();
    }
  }
  if (CallListener* listener = CallListener::current()) show(*listener, shape, data);
}

void CallSubscription::warn_of_unknown(const char* function) {
  const Guard guard(warnings_mutex_);
  if (!warned_of_.insert(function).second) return;
  std::fprintf(stderr, "runnel: an observed task calls %s, and so fences the whole context\n",
               function);
}

void let_earlier_calls_end() { std::this_thread::sleep_for(std::chrono::milliseconds(2)); }

}  // namespace runnel::detail
