#include "backend/cuda/cuda_stream.hpp"

#include <algorithm>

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
  const std::lock_guard guard(markers_lock_);
  if (spare_events_.empty()) recycle_markers();
  if (spare_events_.empty()) return nullptr;
  CUevent event = spare_events_.back();
  spare_events_.pop_back();
  return event;
}

void CudaStream::add_marker(CUevent event) {
  const std::lock_guard guard(markers_lock_);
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
  if (command.type->reduced_bytes > 0 && reduction_scratch_ == nullptr) make_reduction_scratch();
  launch.header.progress = progress_on_gpu_;
  launch.header.scratch = reduction_scratch_;
}

void CudaStream::launch(const Command& command) {
  KernelLaunch launch(context_, command);
  equip(launch, command);
  const std::lock_guard guard(enqueue_mutex_);
  CUlaunchAttribute overlap{};
  overlap.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  overlap.value.programmaticStreamSerializationAllowed = 1;
  const unsigned attributes = launch.may_overlap(last_launch_) ? 1 : 0;
  const CUlaunchConfig config{launch.grid, 1, 1,        launch.block, 1,
                              1,           0, native(), &overlap,     attributes};
  context_.check(
      context_.api.cuLaunchKernelEx(&config, launch.function, launch.arguments.data(), nullptr),
      "launching the kernel");
  last_launch_ = launch.footprint;
  set_tail(number_of(command.event));
}

void CudaStream::submit(const Command& command) {
  mark_tail();
  const CUdeviceptr to = device_address(command.to);
  const auto bytes = static_cast<std::size_t>(command.count);
  if (command.kind == Command::Kind::copy) {
    context_.check(context_.api.cuMemcpyAsync(to, device_address(command.from), bytes, native()),
                   "copying");
  } else if (command.kind == Command::Kind::zero) {
    context_.check(context_.api.cuMemsetD8Async(to, 0, bytes, native()), "clearing memory");
  }
}

void CudaStream::enqueue(Command& command) {
  const Context::Scope scope(context_);
  if (command.kind == Command::Kind::body) return launch(command);
  const std::lock_guard guard(enqueue_mutex_);
  try {
    submit(command);
  } catch (const Error&) {
    if (command.kind != Command::Kind::none) throw;
    context_.lose(CUDA_ERROR_ILLEGAL_STATE);  // The last command has no marker.
  }
  set_tail(number_of(command.event));
}

NativeStream CudaStream::open_to_foreign_work() {
  const Context::Scope scope(context_);
  const std::lock_guard guard(enqueue_mutex_);
  mark_tail();
  opened_ = true;
  return native();
}

void CudaStream::enqueue_foreign(Command& command, ForeignCode& code) {
  const Context::Scope scope(context_);
  std::optional<CUevent> start;
  {
    const std::lock_guard guard(enqueue_mutex_);
    mark_tail();
    if (progress_ != nullptr && !opened_) start = tail_marked_ ? tail_marker_ : nullptr;
    opened_ = true;
  }
  const bool has_end = fences_.run(code, native(), start);
  const std::lock_guard guard(enqueue_mutex_);
  set_tail(number_of(command.event));
  if (has_end && !tail_marked_) add_marker(fences_.trade_end(take_spare_event()));
}

void CudaStream::forbid_overlap() {
  const std::lock_guard guard(enqueue_mutex_);
  last_launch_ = Footprint::none;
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
  const std::lock_guard guard(enqueue_mutex_);
  if (tail_ == number || !context_.can_wait_for_values()) mark_tail();
  Marker marker{};
  {
    const std::lock_guard markers_guard(markers_lock_);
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
  const std::lock_guard guard(enqueue_mutex_);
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
  const std::lock_guard guard(enqueue_mutex_);
  set_tail(last);
}

/// Recycles the markers that have passed, asking the driver about those up to `wanted`. Returns the
/// highest number that is now known to be done.
std::uint64_t CudaStream::collect_markers(std::uint64_t known, std::uint64_t wanted) {
  for (; !markers_.empty(); markers_.pop_front()) {
    const Marker marker = markers_.front();
    if (marker.number > known) {
      if (known >= wanted) break;
      const Context::RelaxedScope scope(context_);
      const CUresult result = context_.api.cuEventQuery(marker.event);
      if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY) context_.lose(result);
      if (result != CUDA_SUCCESS) break;
      known = marker.number;
    }
    spare_events_.push_back(marker.event);
  }
  collected_ = std::max(collected_, known);
  return collected_;
}

/// A query costs half as much as a launch, so one has to serve many markers.
void CudaStream::recycle_markers() {
  constexpr std::size_t batch = 128;
  collect_markers(std::max(progress(), timeline_.completed()), 0);
  if (!spare_events_.empty() || markers_.empty() || markers_.size() % batch != 0) return;
  const Marker marker = markers_[markers_.size() / 2];
  const Context::RelaxedScope scope(context_);
  if (context_.api.cuEventQuery(marker.event) == CUDA_SUCCESS) collect_markers(marker.number, 0);
}

bool CudaStream::has_run_dry(std::uint64_t tail) {
  const std::lock_guard guard(markers_lock_);
  if (std::max(collected_, timeline_.completed()) >= tail) return true;
  // Behind a marker, a task's body may be capturing the stream, which a query would spoil.
  if (!markers_.empty() && markers_.back().number >= tail) return false;
  const Context::RelaxedScope scope(context_);
  CUstream stream = native_;
  const CUresult result = stream == nullptr ? CUDA_SUCCESS : context_.api.cuStreamQuery(stream);
  if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY) context_.lose(result);
  return result == CUDA_SUCCESS;
}

void CudaStream::poll(std::uint64_t number) noexcept {
  if (const Failure* loss = context_.loss()) return fail_pending(*loss);
  std::uint64_t done = progress();
  if (done < number) {
    const std::lock_guard guard(markers_lock_);
    done = collect_markers(done, number);
  }
  // Only the stream itself can speak for its last command, or tell of a fault.
  const std::uint64_t tail = tail_.load(std::memory_order_acquire);
  if (done < std::min(number, tail) && progress_ != nullptr &&
      (number == tail || ++polls_ % 64 == 0)) {
    if (has_run_dry(tail)) done = tail;
  }
  timeline_.complete(done);
  if (const Failure* loss = context_.loss()) fail_pending(*loss);
}

void CudaStream::fail_pending(const Failure& failure) {
  const std::uint64_t tail = tail_.load(std::memory_order_acquire);
  for (std::uint64_t number = std::max(timeline_.completed(), progress()) + 1; number <= tail;
       ++number) {
    timeline_.fail(number, failure);
    // A program that resets a GPU has given up its work there, most of which has ended unobserved.
    if (!context_.is_lost_to_reset()) failure.note_harm();
  }
  timeline_.complete(tail);
}

}  // namespace runnel::detail
