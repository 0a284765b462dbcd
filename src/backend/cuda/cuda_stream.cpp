#include "backend/cuda/cuda_stream.hpp"

#include <algorithm>
#include <utility>

#include "backend/gpu_timing.hpp"
#include "core/errors.hpp"

namespace runnel::detail {

using Footprint = KernelLaunch::Footprint;

CudaStream::CudaStream(Context& context, Poller& poller, Timeline& timeline, StreamOptions options)
    : context_(context),
      poller_(poller),
      timeline_(timeline),
      options_(options),
      progress_(options.kind == StreamOptions::Kind::exclusive ? context.make_progress_word()
                                                               : nullptr),
      progress_on_gpu_(progress_ != nullptr ? context.address_on_gpu(progress_) : nullptr) {
  timeline.set_source(*this);
}

void CudaStream::adopt(CUstream native) {
  // Null means the legacy stream to the driver, and "none yet" to this class.
  native_ = native == nullptr ? CU_STREAM_LEGACY : native;
}

CUstream CudaStream::native() {
  if (native_.load(std::memory_order_relaxed) == nullptr) {
    native_ = progress_ != nullptr ? context_.make_stream(options_.priority)
                                   : context_.shared_stream(options_.priority);
  }
  return native_.load(std::memory_order_relaxed);
}

std::uint64_t CudaStream::progress() const {
  return progress_ == nullptr ? 0 : std::atomic_ref(*progress_).load(std::memory_order_acquire);
}

/// Null if there is none.
CUevent CudaStream::take_spare_event() {
  const Guard guard(markers_lock_);
  if (spare_events_.empty()) recycle_markers();
  if (spare_events_.empty()) return nullptr;
  CUevent event = spare_events_.back();
  spare_events_.pop_back();
  return event;
}

void CudaStream::add_marker(CUevent event) {
  const Guard guard(markers_lock_);
  markers_.push_back({tail_.load(std::memory_order_relaxed), event});
  tail_marked_ = true;
  tail_marker_ = event;
}

void CudaStream::mark_tail() {
  last_launch_ = Footprint::none;
  const std::uint64_t tail = tail_.load(std::memory_order_relaxed);
  if (tail_marked_ || timeline_.completed() >= tail) return;
  CUevent event = take_spare_event();
  if (event == nullptr) event = context_.make_event();
  context_.check(context_.api.cuEventRecord(event, native()), "recording an event");
  add_marker(event);
}

void CudaStream::set_tail(std::uint64_t number) {
  tail_.store(number, std::memory_order_release);
  tail_marked_ = opened_ = false;
  if (progress_ != nullptr) return;
  try {
    mark_tail();
  } catch (const Error&) {
    // The work is on the stream, and there is now no way to learn of its end.
    context_.lose(CUDA_ERROR_ILLEGAL_STATE);
  }
}

void CudaStream::make_reduction_scratch() {
  const Context::RelaxedScope scope(context_);
  const ActivityTag untimed = ActivityTag::none();  // Or it would pass for a graph's first kernel.
  CUdeviceptr scratch = 0;
  context_.check(context_.api.cuMemAlloc(&scratch, reduction_scratch_bytes),
                 "allocating for a reduction");
  try {
    context_.check(
        context_.api.cuMemsetD8Async(scratch, 0, reduction_partials_offset, open_to_foreign_work()),
        "clearing memory");
  } catch (const Error&) {
    context_.api.cuMemFree(scratch);
    throw;
  }
  reduction_scratch_ = reinterpret_cast<std::byte*>(scratch);  // NOLINT(performance-no-int-to-ptr)
}

void CudaStream::equip(KernelLaunch& launch, const Command& command) {
  if (command.as<Kernel>().code->reduced_bytes > 0 && reduction_scratch_ == nullptr) {
    make_reduction_scratch();
  }
  launch.header.progress = progress_on_gpu_;
  launch.header.scratch = reduction_scratch_;
}

void CudaStream::launch(const Command& command) {
  KernelLaunch launch(context_, command);
  equip(launch, command);
  const Guard guard(enqueue_mutex_);
  CUlaunchAttribute overlap{};
  overlap.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  overlap.value.programmaticStreamSerializationAllowed = 1;
  const unsigned attributes = launch.may_overlap(last_launch_) ? 1 : 0;
  const CUlaunchConfig config{launch.grid,         1,        1,        launch.block, 1, 1,
                              launch.shared_bytes, native(), &overlap, attributes};
  context_.check(
      context_.api.cuLaunchKernelEx(&config, launch.function, launch.arguments.data(), nullptr),
      "launching the kernel");
  last_launch_ = launch.footprint;
  set_tail(number_of(command.event));
}

void CudaStream::submit(const Command& command) {
  mark_tail();
  if (const auto* copy = std::get_if<Copy>(&command.action)) {
    context_.check(context_.api.cuMemcpyAsync(device_address(copy->to), device_address(copy->from),
                                              copy->bytes, native()),
                   "copying");
  } else if (const auto* fill = std::get_if<Fill>(&command.action)) {
    context_.check(context_.api.cuMemsetD8Async(device_address(fill->to),
                                                static_cast<unsigned char>(fill->value),
                                                fill->bytes, native()),
                   "filling memory");
  }
}

void CudaStream::enqueue(Command& command) {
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
    context_.lose(CUDA_ERROR_ILLEGAL_STATE);  // The last command has no marker.
  }
  set_tail(number_of(command.event));
}

NativeStream CudaStream::open_to_foreign_work() {
  const Context::Scope scope(context_);
  const Guard guard(enqueue_mutex_);
  mark_tail();
  opened_ = true;
  return native();
}

void CudaStream::call(ForeignCode& code, std::uint64_t number) {
  std::optional<CUevent> start;
  {
    const Guard guard(enqueue_mutex_);
    mark_tail();
    if (progress_ != nullptr && !opened_) start = tail_marked_ ? tail_marker_ : nullptr;
    opened_ = true;
  }
  const bool has_end = fences_.run(code, native(), start);
  const Guard guard(enqueue_mutex_);
  set_tail(number);
  if (has_end && !tail_marked_) add_marker(fences_.trade_end(take_spare_event()));
}

void CudaStream::forbid_overlap() {
  const Guard guard(enqueue_mutex_);
  last_launch_ = Footprint::none;
}

/// The native stream stays, since destroying it would free nothing.
void CudaStream::shrink() noexcept {
  const Context::RelaxedScope scope(context_);
  if (std::byte* scratch = std::exchange(reduction_scratch_, nullptr)) {
    context_.api.cuMemFree(device_address(scratch));
  }
  const Guard guard(enqueue_mutex_);
  const Guard markers_guard(markers_lock_);
  collect_markers(timeline_.completed(), 0);
  for (CUevent event : std::exchange(spare_events_, {})) context_.api.cuEventDestroy(event);
  tail_marker_ = nullptr;
}

void CudaStream::wait_for_native(NativeEvent event) {
  const Context::Scope scope(context_);
  context_.check(context_.api.cuStreamWaitEvent(open_to_foreign_work(), event, 0),
                 "waiting for the event");
}

void CudaStream::wait(Event event) {
  auto& other = static_cast<CudaStream&>(*timeline_of(event)->source());
  if (other.progress() >= number_of(event)) return;
  const Context::Scope scope(context_);
  other.make_wait(open_to_foreign_work(), number_of(event));
}

void CudaStream::make_wait(CUstream waiter, std::uint64_t number) {
  // This also keeps a marker's event from being recorded again before the wait is enqueued.
  const Guard guard(enqueue_mutex_);
  if (tail_ == number || !context_.can_wait_for_values()) mark_tail();
  Marker marker{};
  {
    const Guard markers_guard(markers_lock_);
    if (std::max(collected_, timeline_.completed()) >= number) return;
    const auto found = std::partition_point(markers_.begin(), markers_.end(),
                                            [&](const Marker& m) { return m.number < number; });
    if (found != markers_.end()) marker = *found;
  }
  if (marker.number == number || !context_.can_wait_for_values() || progress_ == nullptr) {
    context_.check(context_.api.cuStreamWaitEvent(waiter, marker.event, 0), "ordering streams");
  } else {
    // The kernel that will write the word is on its stream already, so this cannot deadlock.
    context_.check(context_.api.cuStreamWaitValue64(waiter, device_address(progress_on_gpu_),
                                                    number, CU_STREAM_WAIT_VALUE_GEQ),
                   "ordering streams");
  }
}

void CudaStream::follow(CudaStream& other) {
  CUstream waiter = open_to_foreign_work();
  CUstream leader = other.open_to_foreign_work();
  if (join_event_ == nullptr) join_event_ = context_.make_event();
  context_.check(context_.api.cuEventRecord(join_event_, leader), "recording an event");
  context_.check(context_.api.cuStreamWaitEvent(waiter, join_event_, 0), "ordering streams");
}

void CudaStream::launch_graph(CUgraphExec graph, std::uint64_t last) {
  const Guard guard(enqueue_mutex_);
  context_.check(context_.api.cuGraphLaunch(graph, native()), "launching a graph");
  last_launch_ = Footprint::none;
  set_tail(last);
}

void CudaStream::rejoin(CudaStream& leader, std::uint64_t last) noexcept {
  try {
    follow(leader);
  } catch (const Error&) {
    context_.lose(CUDA_ERROR_ILLEGAL_STATE);  // The graph is running, and cannot be ordered.
  }
  const Guard guard(enqueue_mutex_);
  set_tail(last);
}

}  // namespace runnel::detail
