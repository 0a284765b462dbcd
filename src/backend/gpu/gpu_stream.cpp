#include "backend/gpu/gpu_stream.hpp"

#include <algorithm>
#include <utility>

#include "backend/gpu_timing.hpp"
#include "core/errors.hpp"

namespace runnel::detail {

using Footprint = KernelLaunch::Footprint;

GpuStream::GpuStream(Context& context, Poller& poller, Timeline& timeline, StreamOptions options)
    : context_(context),
      poller_(poller),
      timeline_(timeline),
      options_(options),
      progress_(options.kind == StreamOptions::Kind::exclusive && context.api.map_word != nullptr
                    ? context.make_progress_word()
                    : nullptr),
      progress_on_gpu_(progress_ != nullptr ? context.address_on_gpu(progress_) : nullptr) {
  timeline.set_source(*this);
}

void GpuStream::adopt(NativeStream native) {
  native_ = native == nullptr ? context_.api.legacy_stream : native;
}

NativeStream GpuStream::native() {
  if (native_.load(std::memory_order_relaxed) == nullptr &&
      options_.kind != StreamOptions::Kind::borrowed) {
    native_ = options_.kind == StreamOptions::Kind::exclusive
                  ? context_.make_stream(options_.priority)
                  : context_.shared_stream(options_.priority);
  }
  return native_.load(std::memory_order_relaxed);
}

std::uint64_t GpuStream::progress() const {
  return progress_ == nullptr ? 0 : std::atomic_ref(*progress_).load(std::memory_order_acquire);
}

/// Null if there is none.
NativeEvent GpuStream::take_spare_event() {
  const Guard guard(markers_lock_);
  if (spare_events_.empty()) recycle_markers();
  if (spare_events_.empty()) return nullptr;
  NativeEvent event = spare_events_.back();
  spare_events_.pop_back();
  return event;
}

void GpuStream::add_marker(NativeEvent event) {
  const Guard guard(markers_lock_);
  markers_.push_back({tail_.load(std::memory_order_relaxed), event});
  tail_marked_ = true;
  tail_marker_ = event;
}

void GpuStream::follow_tail() {
  if (is_tail_elsewhere_ && timeline_.completed() < tail_.load(std::memory_order_relaxed)) {
    context_.check(context_.api.wait_for_event(native(), tail_marker_), "ordering streams");
  }
  is_tail_elsewhere_ = false;
}

void GpuStream::mark_tail() {
  last_launch_ = Footprint::none;
  const std::uint64_t tail = tail_.load(std::memory_order_relaxed);
  if (tail_marked_ || timeline_.completed() >= tail) return;
  NativeEvent event = take_spare_event();
  if (event == nullptr) event = context_.make_event();
  context_.check(context_.api.record_event(event, relays_markers() ? relay() : native()),
                 "recording an event");
  add_marker(event);
}

bool GpuStream::relays_markers() const {
  return options_.kind == StreamOptions::Kind::borrowed && context_.api.events_need_their_stream;
}

/// A stream of Runnel's own that follows all that the borrowed one has now.
NativeStream GpuStream::relay() {
  if (relay_ == nullptr) relay_ = context_.make_stream(Priority::normal);
  context_.renew(relay_event_);
  context_.check(context_.api.record_event(relay_event_, native()), "recording an event");
  context_.check(context_.api.wait_for_event(relay_, relay_event_), "ordering streams");
  return relay_;
}

void GpuStream::set_tail(std::uint64_t number) {
  tail_.store(number, std::memory_order_release);
  tail_marked_ = opened_ = is_tail_elsewhere_ = false;
  if (progress_ != nullptr) return;
  try {
    mark_tail();
  } catch (const Error&) {
    // The work is on the stream, and there is now no way to learn of its end.
    context_.lose(Status::illegal_state);
  }
}

void GpuStream::set_tail_elsewhere(std::uint64_t number, NativeEvent marker) {
  const Guard guard(markers_lock_);  // Without its marker, the tail would seem to have run.
  markers_.push_back({number, marker});
  tail_.store(number, std::memory_order_release);
  tail_marker_ = marker;
  tail_marked_ = is_tail_elsewhere_ = true;
  opened_ = false;
  last_launch_ = Footprint::none;
}

void GpuStream::make_reduction_scratch() {
  const Context::RelaxedScope scope(context_);
  const ActivityTag untimed = ActivityTag::none();  // Or it would pass for a graph's first kernel.
  void* scratch = nullptr;
  context_.check(context_.api.allocate(&scratch, reduction_scratch_bytes),
                 "allocating for a reduction");
  try {
    context_.check(
        context_.api.fill(scratch, std::byte{}, reduction_partials_offset, open_to_foreign_work()),
        "clearing memory");
  } catch (const Error&) {
    context_.api.free(scratch);
    throw;
  }
  reduction_scratch_ = static_cast<std::byte*>(scratch);
}

void GpuStream::equip(KernelLaunch& launch, const Command& command) {
  if (command.as<Kernel>().code->reduced_bytes > 0 && reduction_scratch_ == nullptr) {
    make_reduction_scratch();
  }
  launch.header.progress = progress_on_gpu_;
  launch.header.scratch = reduction_scratch_;
}

void GpuStream::launch(const Command& command) {
  KernelLaunch launch(context_, command);
  equip(launch, command);
  const Guard guard(enqueue_mutex_);
  follow_tail();
  context_.check(context_.api.launch(launch.shape(), native(), launch.may_overlap(last_launch_)),
                 "launching the kernel");
  last_launch_ = launch.footprint;
  set_tail(number_of(command.event));
}

void GpuStream::submit(const Command& command) {
  follow_tail();
  mark_tail();
  if (const auto* copy = std::get_if<Copy>(&command.action)) {
    context_.check(context_.api.copy(copy->to, copy->from, copy->bytes, native()), "copying");
  } else if (const auto* fill = std::get_if<Fill>(&command.action)) {
    context_.check(context_.api.fill(fill->to, fill->value, fill->bytes, native()),
                   "filling memory");
  }
}

void GpuStream::enqueue(Command& command) {
  const Context::Scope scope(context_);
  if (command.is<Kernel>()) return launch(command);
  if (command.is<ForeignCall>()) {
    return call(*command.as<ForeignCall>().code, number_of(command.event));
  }
  const Guard guard(enqueue_mutex_);
  try {
    submit(command);
  } catch (const Error&) {
    if (!command.is<NoOperation>()) throw;
    context_.lose(Status::illegal_state);  // The last command has no marker.
  }
  set_tail(number_of(command.event));
}

NativeStream GpuStream::open_to_foreign_work() {
  const Context::Scope scope(context_);
  const Guard guard(enqueue_mutex_);
  follow_tail();
  mark_tail();
  opened_ = true;
  return native();
}

void GpuStream::call(ForeignCode& code, std::uint64_t number) {
  // A fence of the context makes every stream wait for the task's start, and so this one too.
  const bool fences_all = code.plan().completion == Completion::context && progress_ != nullptr;
  std::optional<NativeEvent> start;
  {
    const Guard guard(enqueue_mutex_);
    if (!fences_all) follow_tail();
    mark_tail();
    // Under HIP, a thread that waited for a marker would block all who query it.
    if (progress_ != nullptr && !opened_) start = tail_marked_ ? tail_marker_ : nullptr;
    opened_ = true;
  }
  if (context_.api.events_need_their_stream && !relays_markers()) may_be_captured_ = true;
  const auto clear = [](std::atomic<bool>* flag) { flag->store(false, std::memory_order_release); };
  const std::unique_ptr<std::atomic<bool>, decltype(clear)> until_end(&may_be_captured_);
  const bool has_end = fences_.run(code, native(), start, fences_all);
  const Guard guard(enqueue_mutex_);
  if (has_end && fences_all)
    return set_tail_elsewhere(number, fences_.trade_end(take_spare_event()));
  set_tail(number);
  if (has_end && !tail_marked_) add_marker(fences_.trade_end(take_spare_event()));
}

void GpuStream::forbid_overlap() {
  const Guard guard(enqueue_mutex_);
  last_launch_ = Footprint::none;
}

/// The native stream stays, since destroying it would free nothing.
void GpuStream::shrink() noexcept {
  const Context::RelaxedScope scope(context_);
  if (std::byte* scratch = std::exchange(reduction_scratch_, nullptr)) {
    context_.api.free(scratch);
  }
  const Guard guard(enqueue_mutex_);
  const Guard markers_guard(markers_lock_);
  collect_markers(timeline_.completed(), 0);
  destroy_retired_graphs();
  for (NativeEvent event : std::exchange(spare_events_, {})) context_.api.destroy_event(event);
  tail_marker_ = nullptr;
}

void GpuStream::launch_graph(NativeExecutable* graph, std::uint64_t last) {
  const Guard guard(enqueue_mutex_);
  follow_tail();
  context_.check(context_.api.launch_graph(graph, native()), "launching a graph");
  last_launch_ = Footprint::none;
  set_tail(last);
}

void GpuStream::retire_graph(NativeExecutable* graph, std::uint64_t last) noexcept {
  if (context_.api.reuses_pending) {
    context_.api.destroy_executable(graph);
    return;
  }
  const Guard guard(markers_lock_);
  retired_graphs_.push_back({graph, last});
  collect_markers(timeline_.completed(), last);
  destroy_retired_graphs();
}

void GpuStream::destroy_retired_graphs() {
  std::erase_if(retired_graphs_, [&](const RetiredGraph& retired) RUNNEL_REQUIRES(markers_lock_) {
    if (retired.last > collected_) return false;
    context_.api.destroy_executable(retired.graph);
    return true;
  });
}

}  // namespace runnel::detail
