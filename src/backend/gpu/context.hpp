// One GPU's primary context, and the few resources that its streams share.
#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include "backend/backend.hpp"
#include "backend/gpu/calls.hpp"
#include "core/locks.hpp"

namespace runnel::detail {

/// Retained when made, and kept until the process ends.
///
/// The program may reset the context, which destroys all its streams, events and memory and tells
/// nobody. Each Scope looks for that, and then disconnects `api`. So calls that are made through
/// `api` within a Scope fail with `device_lost`, and the driver never sees a destroyed handle.
class Context {
 public:
  Context(Device device, Counters& counters);

  /// Marks this thread's calls to the driver as Runnel's own, even inside a task's body.
  class OwnCalls {
   public:
    OwnCalls() { ++nesting; }
    OwnCalls(const OwnCalls&) = delete;
    OwnCalls& operator=(const OwnCalls&) = delete;
    ~OwnCalls() { --nesting; }
    static int depth() { return nesting; }

   private:
    static inline thread_local int nesting = 0;
  };

  /// Makes the context current on this thread, and then restores the caller's.
  class Scope : OwnCalls {
   public:
    explicit Scope(Context& context);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    const GpuCalls& api_;
    const Context* outer_ = nullptr;
    int outer_native_ = 0;
    bool pushed_ = false;
  };

  /// Also lets this thread allocate and query while another captures a graph, which would otherwise
  /// spoil that capture.
  class RelaxedScope : Scope {
   public:
    explicit RelaxedScope(Context& context);
    ~RelaxedScope();

   private:
    int mode_ = gpu_calls().relaxed_capture;
  };

  GpuCalls api = gpu_calls();

  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] Counters& counters() const { return counters_; }
  [[nodiscard]] const NativeContext& native() const { return native_; }
  [[nodiscard]] const GpuLimits& limits() const { return limits_; }

  /// Throws for anything but success, and marks the device as lost if the error is a lasting one.
  void check(Status result, const char* doing) {
    if (result != Status::success) raise(result, doing);
  }
  /// Marks the device as lost, unless it is already.
  void lose(Status result);
  /// Names the operation that a loss from now on is blamed on.
  void suspect(const std::string& operation);
  /// Null while the device works.
  [[nodiscard]] const Failure* loss() const { return loss_.load(std::memory_order_acquire); }

  /// Whether the context is current on this thread, and has not been reset. One call to the driver.
  [[nodiscard]] bool is_current() const { return api.is_current(native_, *id_); }
  /// Asks the driver whether the program has reset the context, and if so marks the device as lost.
  bool was_reset();
  /// Throws if a Scope has found a reset. For code that is about to hand a stream to other code.
  void refuse_if_reset() const {
    if (const Failure* reset = reset_.load(std::memory_order_acquire)) reset->raise();
  }
  [[nodiscard]] bool is_lost_to_reset() const { return loss() != nullptr && loss() == reset_; }

  NativeStream make_stream(Priority priority);
  /// One of a few, in turn.
  NativeStream shared_stream(Priority priority);
  NativeEvent make_event(Timing timing = Timing::off);
  /// Makes the event one that may be recorded. It may be null, or still pending from its last use.
  void renew(NativeEvent& event, Timing timing = Timing::off);
  /// A zeroed word of pinned memory, on a cache line of its own, that kernels can write. The
  /// memory is Runnel's own, so the host can read it during and after a reset.
  std::uint64_t* make_progress_word();
  /// The address by which the GPU knows such a word.
  std::uint64_t* address_on_gpu(std::uint64_t* word);

 private:
  [[noreturn]] void raise(Status result, const char* doing);

  struct SharedStreams {
    std::array<NativeStream, 4> streams{};
    std::size_t turn = 0;
  };

  const Device device_;
  Counters& counters_;
  NativeContext native_;
  std::optional<unsigned long long> id_;  // A reset keeps the handle, but changes this.
  GpuLimits limits_;
  std::atomic<const Failure*> loss_ = nullptr;
  std::atomic<const Failure*> reset_ = nullptr;  // Also the loss, unless a fault came first.

  SpinLock suspect_lock_;
  std::string suspect_ RUNNEL_GUARDED_BY(suspect_lock_);

  Mutex mutex_;  // It is held while the driver makes a shared stream or pins a page.
  std::array<SharedStreams, 3> shared_ RUNNEL_GUARDED_BY(mutex_){};  // By Priority.
  std::vector<std::uint64_t*> progress_words_ RUNNEL_GUARDED_BY(mutex_);
};

}  // namespace runnel::detail
