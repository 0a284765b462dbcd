// Finding out how far a GpuStream has got, from its progress word, its markers or the stream.
#include <algorithm>

#include "backend/gpu/gpu_stream.hpp"

namespace runnel::detail {

Status GpuStream::query(const Marker& marker) {
  const Context::RelaxedScope scope(context_);
  Capturing capturing = Capturing::no;
  if (may_be_captured_.load(std::memory_order_acquire))
    context_.api.query_capture(native_, &capturing);
  return capturing == Capturing::no ? context_.api.query_event(marker.event) : Status::not_ready;
}

/// Recycles the markers that have passed, asking the driver about those up to `wanted`. Returns the
/// highest number that is now known to be done.
std::uint64_t GpuStream::collect_markers(std::uint64_t known, std::uint64_t wanted) {
  for (; !markers_.empty(); markers_.pop_front()) {
    const Marker marker = markers_.front();
    if (marker.number > known) {
      if (known >= wanted) break;
      const Status result = query(marker);
      if (result != Status::success && result != Status::not_ready) context_.lose(result);
      if (result != Status::success) break;
      known = marker.number;
    }
    spare_events_.push_back(marker.event);
  }
  collected_ = std::max(collected_, known);
  return collected_;
}

/// A query costs half as much as a launch, so one has to serve many markers.
void GpuStream::recycle_markers() {
  constexpr std::size_t batch = 128;
  collect_markers(std::max(progress(), timeline_.completed()), 0);
  if (!spare_events_.empty() || markers_.empty() || markers_.size() % batch != 0) return;
  const Marker marker = markers_[markers_.size() / 2];
  if (query(marker) == Status::success) collect_markers(marker.number, 0);
}

bool GpuStream::has_passed(std::uint64_t number) {
  const Guard guard(markers_lock_);
  return collect_markers(timeline_.completed(), number) >= number;
}

bool GpuStream::has_run_dry(std::uint64_t tail) {
  const Guard guard(markers_lock_);
  if (std::max(collected_, timeline_.completed()) >= tail) return true;
  // Behind a marker, a task's body may be capturing the stream, which a query would spoil.
  if (!markers_.empty() && markers_.back().number >= tail) return false;
  const Context::RelaxedScope scope(context_);
  NativeStream stream = native_;
  const Status result = stream == nullptr ? Status::success : context_.api.query_stream(stream);
  if (result != Status::success && result != Status::not_ready) context_.lose(result);
  return result == Status::success;
}

void GpuStream::poll(std::uint64_t number) noexcept {
  if (const Failure* loss = context_.loss()) return fail_pending(*loss);
  std::uint64_t done = progress();
  if (done < number) {
    const Guard guard(markers_lock_);
    done = collect_markers(done, number);
  }
  // Only a query of the stream shows that its last command has ended, or that the GPU has faulted.
  // A query is costly, so a wait for an earlier command makes one only now and then.
  constexpr unsigned polls_per_fault_check = 64;
  const std::uint64_t tail = tail_.load(std::memory_order_acquire);
  if (done < std::min(number, tail) && progress_ != nullptr &&
      (number == tail || ++polls_ % polls_per_fault_check == 0)) {
    if (has_run_dry(tail)) done = tail;
  }
  timeline_.complete(done);
  if (const Failure* loss = context_.loss()) fail_pending(*loss);
}

void GpuStream::fail_pending(const Failure& failure) {
  const std::uint64_t tail = tail_.load(std::memory_order_acquire);
  for (std::uint64_t number = std::max(timeline_.completed(), progress()) + 1; number <= tail;
       ++number) {
    timeline_.failures().record(number, failure);
    // A program that resets a GPU has given up its work there, most of which has ended unobserved.
    if (!context_.is_lost_to_reset()) failure.note_harm();
  }
  timeline_.complete(tail);
}

}  // namespace runnel::detail
