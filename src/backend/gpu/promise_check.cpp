#include "backend/gpu/promise_check.hpp"

#include <cxxabi.h>
#include <fmt/core.h>

#include <cstdlib>
#include <memory>

namespace runnel::detail {
namespace {

StreamOrder::StreamId identify(NativeStream stream) {
  using Kind = StreamOrder::StreamId::Kind;
  if (stream == gpu_calls().legacy_stream) return {stream, Kind::legacy};
  bool is_independent = false;
  gpu_calls().is_independent(stream, &is_independent);
  return {stream, is_independent ? Kind::independent : Kind::blocking};
}

std::string describe_work(const DriverCall& call) {
  if (call.kernel == nullptr) return fmt::format("the work of {}", call.function);
  const std::unique_ptr<char, void (*)(void*)> plain(
      abi::__cxa_demangle(call.kernel, nullptr, nullptr, nullptr), std::free);
  return fmt::format("the kernel {}", plain ? plain.get() : call.kernel);
}

std::string describe_stream(const void* stream) {
  if (stream == gpu_calls().legacy_stream) return "the legacy default stream";
  if (stream == gpu_calls().per_thread_stream) return "the per-thread default stream";
  return fmt::format("stream {}", stream);
}

}  // namespace

bool is_capturing(NativeStream stream) {
  Capturing capturing = Capturing::no;
  gpu_calls().query_capture(stream, &capturing);
  return capturing == Capturing::yes;
}

PromiseCheck::PromiseCheck(NativeStream own, bool fenced_at_start)
    : order_(identify(own), fenced_at_start) {}

void PromiseCheck::after(const DriverCall& call) noexcept {
  using Kind = DriverCall::Kind;
  switch (call.kind) {
    case Kind::work:
      if (is_capturing(call.stream)) return;
      order_.enqueue(identify(call.stream), describe_work(call));
      if (call.waits) order_.host_waited(identify(call.stream));
      return;
    case Kind::record:
      if (!is_capturing(call.stream)) order_.record(call.event, identify(call.stream));
      return;
    case Kind::wait:
      if (!is_capturing(call.stream)) order_.wait(identify(call.stream), call.event);
      return;
    case Kind::destroy:
      return order_.destroy(call.stream);
    case Kind::stream_ended:
      return order_.host_waited(identify(call.stream));
    case Kind::event_ended:
      return order_.host_waited_for_event(call.event);
    case Kind::all_ended:
      return order_.host_waited_for_all();
    default:
      return;
  }
}

std::optional<std::string> PromiseCheck::find_breach() {
  const auto stray = order_.find_stray();
  if (!stray) return std::nullopt;
  return fmt::format(
      "it promised stream order, but {} on {} may {}; put it on Task::stream(), {} with an event, "
      "or use Completion::observed",
      stray->work, describe_stream(stray->stream),
      stray->starts_early ? "start before the task's predecessors end" : "outlast the task",
      stray->starts_early ? "fork from that stream" : "join it to that stream");
}

}  // namespace runnel::detail
