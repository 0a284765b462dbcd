#include "mpi/message_memory.hpp"

#include <algorithm>

#include "mpi/gpu_awareness.hpp"

namespace runnel::detail {
namespace {

/// Memory is pinned through a device, so a GPU is chosen if any of the queues has one.
Device device_for_messages(std::span<const Queue> queues) {
  const auto gpu = std::ranges::find_if_not(queues, kernels_run_on_cpu, &Queue::device);
  return (gpu == queues.end() ? queues.front() : *gpu).device();
}

std::size_t cells_of(const std::vector<RankSegment>& segments) {
  return segments.empty() ? 0 : segments.back().first + segments.back().length;
}

std::size_t bytes_for_buffer(const MessageLayout& message_layout, std::size_t cell_bytes) {
  constexpr std::size_t alignment = 256;
  const std::size_t cells =
      std::max(cells_of(message_layout.sends), cells_of(message_layout.receives));
  return (cells * cell_bytes / alignment + 1) * alignment;
}

}  // namespace

MessageMemory::MessageMemory(const MessageLayout& message_layout, std::size_t cell_bytes,
                             std::span<const Queue> queues)
    : queue_(device_for_messages(queues), {.name = "halo messages"}),
      on_device_(mpi_takes_memory_of(queue_.device()) && queues.size() == 1),
      buffer_bytes_(bytes_for_buffer(message_layout, cell_bytes)) {
  for (const Queue& each : queues) {
    if (!on_device_) require_pinned_access(each.device());
  }
}

MessageMemory::~MessageMemory() {
  for (void* block : blocks_) queue_.free(block);
}

HaloTransport::MessageBuffers MessageMemory::make() {
  auto* const block = static_cast<std::byte*>(
      on_device_ ? queue_.allocate(2 * buffer_bytes_) : queue_.allocate_pinned(2 * buffer_bytes_));
  {
    const Guard lock(mutex_);
    blocks_.push_back(block);
  }
  // Device memory is usable in the order of the queue that took it, so that one is waited for.
  queue_.wait();
  return {block, block + buffer_bytes_};
}

void MessageMemory::call_mpi(const std::function<void()>& work) const {
  if (on_device_) return call_with_device(queue_.device(), work);
  work();
}

}  // namespace runnel::detail
