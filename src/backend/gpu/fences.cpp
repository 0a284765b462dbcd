#include "backend/gpu/fences.hpp"

#include <algorithm>
#include <cstdio>
#include <string>
#include <utility>

#include "backend/gpu/promise_check.hpp"
#include "core/checks.hpp"
#include "core/errors.hpp"
#include "core/known_settings.hpp"
#include "core/small_vector.hpp"
#include "core/waiting.hpp"

namespace runnel::detail {
namespace {

constexpr const char* fencing_the_context =
    "fencing the context (during a graph capture, use Completion::stream or observed)";

bool fences_on_host() {
  static const bool on_host = setting::context_fence() == 1 ||
                              gpu_calls().record_context == nullptr ||
                              gpu_calls().hold_context == nullptr;
  return on_host;
}

bool can_observe() {
  static const bool can = !report_driver_calls(Interest::fencing);
  return can;
}

bool checks_promises() {
  static const bool does = [] {
    if (!checks().streams) return false;
    const auto why_not = report_driver_calls(Interest::checking);
    if (why_not) {
      std::fprintf(stderr, "runnel: RUNNEL_CHECK cannot check streams: %s\n", why_not->c_str());
    }
    return !why_not;
  }();
  return does;
}

}  // namespace

TaskPlan plan_gpu_task(Completion asked) {
  const bool on_host = fences_on_host();
  checks_promises();
  if (asked == Completion::stream || (asked == Completion::observed && can_observe())) {
    return {asked};
  }
  return {Completion::context, on_host};
}

/// Makes each stream that the body uses wait for the task's start, and notes the end of its work.
class Fences::Observation final : public CallListener {
 public:
  explicit Observation(Fences& fences) : fences_(fences), api_(fences.context_.api) {}

  void before(const DriverCall& call) noexcept override {
    if (call.kind == DriverCall::Kind::unknown) {
      if (checks().streams) warn_of_unknown_call(call.function);
      return fall_back();
    }
    if (!concerns(call) || fell_back_ || find(call.stream) != used_.end()) return;
    if (fences_.start_ == nullptr) return;
    if (api_.wait_for_event(call.stream, fences_.start_) != Status::success) fall_back();
  }

  // The end is recorded after every call, since by the end of the body the stream may be gone.
  void after(const DriverCall& call) noexcept override {
    if (call.kind == DriverCall::Kind::destroy) {
      std::replace(used_.begin(), used_.end(), call.stream, NativeStream{});
    }
    if (!concerns(call) || fell_back_) return;
    const std::size_t index = find(call.stream) - used_.begin();
    if (index == used_.size()) used_.push_back(call.stream);
    try {
      fences_.context_.check(api_.record_event(fences_.end_event(index), call.stream), "fencing");
    } catch (...) {
      fall_back();
    }
  }

  void join(bool promised) {
    const Context::OwnCalls own_calls;
    if (fell_back_ && !promised) fences_.wait_for_context();
    for (std::size_t index = 0; !fell_back_ && index < used_.size(); ++index) {
      fences_.context_.check(api_.wait_for_event(fences_.stream_, fences_.ends_[index]),
                             "joining the body's streams");
    }
    if (unfenced_) std::rethrow_exception(unfenced_);
  }

 private:
  NativeStream* find(NativeStream stream) { return std::find(used_.begin(), used_.end(), stream); }

  [[nodiscard]] bool concerns(const DriverCall& call) const {
    return (call.kind == DriverCall::Kind::work || call.kind == DriverCall::Kind::bookkeeping) &&
           call.stream != fences_.stream_ && !is_capturing(call.stream);
  }

  void fall_back() noexcept {
    if (std::exchange(fell_back_, true)) return;
    try {
      fences_.hold_context_back();
    } catch (...) {
      unfenced_ = std::current_exception();
    }
  }

  Fences& fences_;
  const GpuCalls& api_;
  SmallVector<NativeStream, 4> used_;  // In step with the end events. Null once destroyed.
  bool fell_back_ = false;
  std::exception_ptr unfenced_;
};

NativeEvent Fences::end_event(std::size_t index) {
  while (ends_.size() <= index) ends_.push_back(context_.make_event());
  return ends_[index];
}

// Neither fence can deadlock with a stream that waits for another's progress word: the kernel that
// writes the word is enqueued before that wait, and so before any fence that covers the wait.

void Fences::hold_context_back() {
  if (start_ == nullptr) return;
  const GpuCalls& api = context_.api;
  context_.check(fences_on_host() ? api.synchronize_event(start_)
                                  : api.hold_context(context_.native(), start_),
                 fencing_the_context);
}

void Fences::wait_for_context() {
  const GpuCalls& api = context_.api;
  ++context_.counters().device_wide_waits;
  if (fences_on_host()) {
    const SleepScope sleeping(Event{});
    return context_.check(api.synchronize_context(), fencing_the_context);
  }
  if (context_end_ == nullptr) context_end_ = context_.make_event();
  context_.check(api.record_context(context_.native(), context_end_), fencing_the_context);
  if (!defers_end_ || thrown_)
    context_.check(api.wait_for_event(stream_, context_end_), fencing_the_context);
  has_end_ = true;
}

void Fences::run_body(ForeignCode& code) {
  try {
    code.run(stream_);
  } catch (...) {
    thrown_ = std::current_exception();
  }
  const GpuCalls& api = context_.api;
  if (!context_.is_current()) {
    api.bind(context_.native());
    if (context_.was_reset()) return;
  }
  // A capture that the body left open would swallow all later work of the stream.
  if (!is_capturing(stream_)) return;
  api.discard_capture(stream_);
  if (thrown_) return;
  thrown_ = std::make_exception_ptr(
      Error(ErrorCode::task_failed, "its body began a capture of its stream and did not end it"));
}

void Fences::run_observed(ForeignCode& code) {
  Observation observation(*this);
  run_body(code);
  observation.join(code.has_promised() && !thrown_);
}

void Fences::run_checked(ForeignCode& code) {
  const bool fenced = code.plan().completion == Completion::context;
  PromiseCheck check(stream_, fenced);
  run_body(code);
  if (fenced && !code.has_promised()) return;
  const std::optional<std::string> breach = check.find_breach();
  if (!breach || thrown_) return;
  thrown_ = std::make_exception_ptr(Error(ErrorCode::task_failed, *breach));
}

bool Fences::run(ForeignCode& code, NativeStream stream, std::optional<NativeEvent> start,
                 bool defers_end) {
  context_.refuse_if_reset();
  const Completion completion = code.plan().completion;
  stream_ = stream;
  has_end_ = false;
  defers_end_ = defers_end && completion == Completion::context;
  thrown_ = nullptr;
  if (!start && completion != Completion::stream) {
    context_.renew(own_start_);
    context_.check(context_.api.record_event(own_start_, stream), "recording an event");
  }
  start_ = start.value_or(own_start_);

  if (completion == Completion::observed) {
    run_observed(code);
  } else {
    if (completion == Completion::context) hold_context_back();
    checks_promises() ? run_checked(code) : run_body(code);
    // A body that threw may not have come as far as keeping its promise.
    if (completion == Completion::context && (!code.has_promised() || thrown_)) wait_for_context();
  }
  if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
  return has_end_;
}

}  // namespace runnel::detail
