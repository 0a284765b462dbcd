#pragma once

#include <functional>
#include <mutex>
#include <span>
#include <vector>

#include "core/locks.hpp"
#include "halo/remote.hpp"

namespace runnel::detail {

/// The memory in which one plan's messages lie: on its device if MPI takes that, or else pinned.
class MessageMemory {
 public:
  MessageMemory(const MessageLayout& message_layout, std::size_t cell_bytes,
                std::span<const Queue> queues);
  MessageMemory(const MessageMemory&) = delete;
  MessageMemory& operator=(const MessageMemory&) = delete;
  ~MessageMemory();

  /// Allocates a send and a receive buffer, which last as long as this object. Any thread may call
  /// it.
  HaloTransport::MessageBuffers make();
  /// Calls `work`, with the device's context current if the buffers are in device memory.
  void call_mpi(const std::function<void()>& work) const;

 private:
  Queue queue_;
  bool on_device_;
  std::size_t buffer_bytes_;

  Mutex mutex_;
  std::vector<void*> blocks_ RUNNEL_GUARDED_BY(mutex_);
};

}  // namespace runnel::detail
