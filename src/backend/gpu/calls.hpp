// All that the GPU backend asks of CUDA or HIP: a table of calls, and what is fixed about each. A
// build links one vendor's load_gpu_calls().
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "backend/backend.hpp"

namespace runnel::detail {

/// Both vendors give their errors the same numbers. The backend tells these apart.
enum class Status {
  success = 0,
  out_of_memory = 2,
  illegal_state = 401,
  not_ready = 600,
  context_destroyed = 709,
};

struct NativeGraph;
struct NativeNode;
struct NativeExecutable;

struct NativeContext {
  int ordinal = 0;
  void* handle = nullptr;
};

struct GpuLimits {
  int multiprocessors = 0;
  int most_shared_bytes = 0;  ///< That a block may have.
  bool can_wait_for_values = false;
  bool can_address_registered = false;
  bool has_managed_memory = false;
};

struct KernelLimits {
  int largest_block = 0;
  int most_shared_bytes = 0;           ///< That a launch may ask for.
  bool waits_for_predecessor = false;  ///< It may then start before that has ended.
};

struct LaunchShape {
  void* function;
  unsigned grid, block, shared_bytes;
  void** arguments;
};

enum class MemoryType { pageable, device, other };
enum class Capturing { no, yes, through_another_stream };
enum class Timing { off, on };

/// A pointer to a function, which may be replaced while other threads call it.
template <class Signature>
class GpuCall {
 public:
  GpuCall() = default;
  GpuCall(const GpuCall& other) : pointer_(static_cast<Signature*>(other)) {}
  GpuCall& operator=(const GpuCall&) = delete;
  GpuCall& operator=(Signature* pointer) {
    pointer_.store(pointer, std::memory_order_relaxed);
    return *this;
  }
  // NOLINTNEXTLINE(google-explicit-constructor): calls go through this conversion.
  operator Signature*() const { return pointer_.load(std::memory_order_relaxed); }

 private:
  std::atomic<Signature*> pointer_ = nullptr;
};

// The calls that work in the current context. Each is a name and its parameters.
#define RUNNEL_GPU_CALLS(X)                                                                   \
  X(synchronize_context, ())                                                                  \
  X(make_stream, (NativeStream*, Priority))                                                   \
  X(owns_stream, (const NativeContext&, NativeStream, bool*))                                 \
  X(query_stream, (NativeStream))                                                             \
  X(synchronize_stream, (NativeStream))                                                       \
  X(query_capture, (NativeStream, Capturing*))                                                \
  X(discard_capture, (NativeStream))                                                          \
  X(make_event, (NativeEvent*, Timing))                                                       \
  X(destroy_event, (NativeEvent))                                                             \
  X(record_event, (NativeEvent, NativeStream))                                                \
  X(wait_for_event, (NativeStream, NativeEvent))                                              \
  X(query_event, (NativeEvent))                                                               \
  X(synchronize_event, (NativeEvent))                                                         \
  X(time_between, (float* milliseconds, NativeEvent, NativeEvent))                            \
  X(allocate, (void**, std::size_t))                                                          \
  X(allocate_managed, (void**, std::size_t))                                                  \
  X(free, (void*))                                                                            \
  X(free_bytes, (std::size_t*))                                                               \
  X(register_memory, (void*, std::size_t))                                                    \
  X(unregister_memory, (void*))                                                               \
  X(migrate, (const void*, std::size_t, int ordinal, NativeStream))                           \
  X(copy, (void* to, const void* from, std::size_t, NativeStream))                            \
  X(fill, (void*, std::byte, std::size_t, NativeStream))                                      \
  X(prepare_kernel, (void* function, const GpuLimits&, bool runs_teams, KernelLimits*))       \
  X(resident_blocks, (int*, void* function, int block))                                       \
  X(launch, (const LaunchShape&, NativeStream, bool starts_early))                            \
  X(make_graph, (NativeGraph**))                                                              \
  X(destroy_graph, (NativeGraph*))                                                            \
  X(add_node, (NativeNode**, NativeGraph*, std::span<NativeNode* const>, const LaunchShape&)) \
  X(instantiate, (NativeExecutable**, NativeGraph*))                                          \
  X(patch_node, (NativeExecutable*, NativeNode*, const LaunchShape&))                         \
  X(launch_graph, (NativeExecutable*, NativeStream))                                          \
  X(destroy_executable, (NativeExecutable*))

// The same for those that are null where the vendor or its version lacks them.
#define RUNNEL_OPTIONAL_GPU_CALLS(X)                                      \
  /* A word of registered memory that kernels write and streams await. */ \
  X(map_word, (std::uint64_t * *on_gpu, std::uint64_t * word))            \
  X(wait_for_word, (NativeStream, std::uint64_t * on_gpu, std::uint64_t)) \
  /* Events for all the streams of a context. */                          \
  X(record_context, (const NativeContext&, NativeEvent))                  \
  X(hold_context, (const NativeContext&, NativeEvent))                    \
  /* An edge across which the second kernel may start early. */           \
  X(add_early_edge, (NativeGraph*, NativeNode * from, NativeNode * to))   \
  X(allocate_pinned, (void**, std::size_t))                               \
  X(free_pinned, (void*))                                                 \
  /* Only where the driver's calls can be listened to. */                 \
  X(is_independent, (NativeStream, bool*))

struct GpuCalls {
#define RUNNEL_DECLARE(name, parameters) GpuCall<Status parameters> name;
  RUNNEL_GPU_CALLS(RUNNEL_DECLARE)
  RUNNEL_OPTIONAL_GPU_CALLS(RUNNEL_DECLARE)
#undef RUNNEL_DECLARE

  /// Makes each of those in this copy return Status::context_destroyed, and call nothing.
  void disconnect();

  // These are given nothing that a reset destroys, and need no context.

  std::string (*describe)(Status) = nullptr;
  /// Whether the device cannot be used after this error.
  bool (*is_lasting)(Status) = nullptr;
  Status (*count_gpus)(int*) = nullptr;
  Status (*describe_gpu)(int ordinal, DeviceInfo*) = nullptr;
  Status (*query_limits)(int ordinal, GpuLimits*) = nullptr;
  /// The GPU that is current on this thread, or -1.
  int (*current_gpu)() = nullptr;
  /// Fills in the handle.
  Status (*open_context)(NativeContext*) = nullptr;
  /// Gives a number that a reset changes, or else Status::context_destroyed.
  Status (*identify)(const NativeContext&, unsigned long long*) = nullptr;
  /// Whether it is current on this thread. The second also wants it to have that number still.
  bool (*is_bound)(const NativeContext&) = nullptr;
  bool (*is_current)(const NativeContext&, unsigned long long id) = nullptr;
  Status (*bind)(const NativeContext&) = nullptr;
  /// As bind(), but it gives a number by which pop_context() undoes that.
  Status (*push_context)(const NativeContext&, int* outer) = nullptr;
  Status (*pop_context)(int outer) = nullptr;
  /// Swaps this thread's mode of capture with a number, which is `relaxed_capture` or an earlier
  /// one.
  Status (*swap_capture_mode)(int*) = nullptr;
  /// Leaves the type as it is for pageable memory.
  Status (*memory_type)(const void*, MemoryType*) = nullptr;

  int relaxed_capture = 0;
  NativeStream legacy_stream = nullptr, per_thread_stream = nullptr;
  /// Every thread starts with the first GPU current, so that does not show a choice.
  bool starts_on_first_gpu = false;
  /// An event may be recorded again, and a graph patched or destroyed, before its last use has run.
  bool reuses_pending = false;
  /// A query of an event looks at the stream that it was recorded on, which must then still exist,
  /// and not be in a capture.
  bool events_need_their_stream = false;
  /// If not zero, an executable graph keeps memory for each patch, and is replaced after so many.
  std::size_t most_patches = 0;
  std::int64_t most_grid_threads = INT64_MAX;
  decltype(Capabilities::mpi_support_queries) mpi_support_queries = {};
};

/// A stream's native priority, where lower numbers go first. CUDA's default is its least, so normal
/// is a step above that, to leave room for low.
inline int level_of(Priority priority, int least, int greatest) {
  if (priority == Priority::low) return least;
  return priority == Priority::high ? greatest : std::max(least - 1, greatest);
}

/// Loads the vendor's library, and fills in the table. Returns what went wrong, if anything.
std::string load_gpu_calls(GpuCalls& calls);

/// Usable if gpu_platform() lists a device.
const GpuCalls& gpu_calls();

}  // namespace runnel::detail
