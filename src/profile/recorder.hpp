// The one log that all profilers share.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "core/locks.hpp"
#include "profile/profile.hpp"
#include "profile/trace_file.hpp"
#include "schedule/observer.hpp"

namespace runnel::detail {

/// A profiler's stretch of the log. The recorder fills it in, and lets go of it when it is closed
/// or destroyed.
struct Session {
  Session() = default;
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  bool is_open = false;
  Clock::time_point start;
  std::uint64_t first_tag = 0;
  std::uint64_t evicted = 0, lost = 0;
};

/// Records operations for the open sessions. It keeps the latest entries, and none while no session
/// is open. An entry's tag is its number.
class Recorder final : Observer, TimingSink {
 public:
  static Recorder& instance() { return immortal<Recorder>(); }

  void open(Session& session);
  /// Waits for no work: what has not ended has no times.
  Profile close(Session& session, Clock::time_point end);
  void abandon(Session& session);

  /// Records from now on, and writes the file at exit: after pending work, and while the GPUs'
  /// records are still there. A second call replaces the first.
  void trace_until_exit(TraceFile file);

 private:
  enum class GpuTiming { unstarted, activities, events };
  struct ExitTrace {
    explicit ExitTrace(TraceFile where) : file(std::move(where)) {}
    const TraceFile file;
    Session session;
  };

  void begin(Observation& observation) noexcept override;
  void end(Observation& observation) noexcept override;
  bool can_observe_graphs() noexcept override { return gpu_timing() == GpuTiming::activities; }
  void on_interval(std::uint64_t tag, Clock::time_point start, Clock::time_point end) override;
  void on_lost(std::uint64_t records) override;

  GpuTiming gpu_timing();
  void flush_gpus();
  void await_handovers(const Session& session);
  void write_exit_trace() noexcept;
  void register_exit_handler() const RUNNEL_REQUIRES(mode_mutex_);
  /// The first entry from `tag` on that is done but still in its thread's hands, or else `past`.
  std::uint64_t first_in_hand(std::uint64_t tag, std::uint64_t past);
  ProfileEntry* find(std::uint64_t tag) RUNNEL_REQUIRES(lock_);
  void make_room() RUNNEL_REQUIRES(lock_);

  // Held to open or end a session, and across calls to CUPTI. Taken before lock_.
  Mutex mode_mutex_;
  std::atomic<GpuTiming> gpu_timing_ = GpuTiming::unstarted;  // Written under mode_mutex_.
  std::string why_not_tight_ RUNNEL_GUARDED_BY(mode_mutex_);
  std::unique_ptr<ExitTrace> exit_trace_ RUNNEL_GUARDED_BY(mode_mutex_);

  SpinLock lock_;
  std::vector<Session*> sessions_ RUNNEL_GUARDED_BY(lock_);
  std::size_t capacity_ RUNNEL_GUARDED_BY(lock_) = 0;
  std::deque<ProfileEntry> entries_ RUNNEL_GUARDED_BY(lock_);
  std::uint64_t oldest_tag_ RUNNEL_GUARDED_BY(lock_) = 0;
  // Since the last open().
  std::unordered_map<const Timeline*, std::uint64_t> last_numbers_ RUNNEL_GUARDED_BY(lock_);
};

}  // namespace runnel::detail
