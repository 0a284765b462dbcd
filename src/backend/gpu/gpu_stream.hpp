#pragma once

#include <deque>
#include <mutex>
#include <vector>

#include "backend/gpu/fences.hpp"
#include "backend/gpu/kernel.hpp"
#include "backend/gpu/poller.hpp"
#include "core/locks.hpp"
#include "core/recycler.hpp"

namespace runnel::detail {

/// A native stream whose every command can be waited for, though under CUDA most record no event.
///
/// Each of Runnel's kernels begins by writing its predecessor's number to a word of pinned memory.
/// Before anything else is enqueued, a pooled event, called a marker, is recorded for the last
/// command. So each number is the last on its stream, or has a marker, or will be written to the
/// word. Under HIP, and on a native stream that others use too, there is no word: a marker follows
/// every command, or the last of a graph.
class GpuStream final : public Stream, public ProgressSource {
 public:
  GpuStream(Context& context, Poller& poller, Timeline& timeline, StreamOptions options);

  void adopt(NativeStream native);

  void wait(Event event) override;
  void enqueue(Command& command) override;
  bool copy_right_behind(Event event, const Command& command) override;
  bool can_be_passenger(const Stream& leader) noexcept override;
  NativeStream open_to_foreign_work() override;
  void forbid_overlap() override;
  void wait_for_native(NativeEvent event) override;
  void shrink() noexcept override;

  void poll(std::uint64_t number) noexcept override;
  void poll_while_awaited() override { poller_.add(timeline_); }

  // For a graph, whose kernels stand for commands of this stream. The context must be current.

  /// Fills in what the kernel needs from the stream.
  void equip(KernelLaunch& launch, const Command& command);
  /// Makes this stream wait for all that `other` has been given, including foreign work.
  void follow(GpuStream& other);
  /// Launches a graph whose first kernel, and whose kernels up to `last`, are this stream's.
  void launch_graph(NativeExecutable* graph, std::uint64_t last);
  /// Destroys a graph, as soon as the driver allows, that was last launched with that number.
  void retire_graph(NativeExecutable* graph, std::uint64_t last) noexcept;
  /// As poll(), but it tells nobody. Only for a stream without a word.
  bool has_passed(std::uint64_t number);
  /// Takes over after a graph on another stream that had this one's kernels up to `last`.
  void rejoin(GpuStream& leader, std::uint64_t last) noexcept;
  [[nodiscard]] std::uint64_t* word_on_gpu() const { return progress_on_gpu_; }
  /// Takes over after a graph that has this stream's next command as its passenger.
  void await_own_word(std::uint64_t number) noexcept;

 private:
  struct Marker {
    std::uint64_t number;
    NativeEvent event;
  };

  struct RetiredGraph {
    NativeExecutable* graph;
    std::uint64_t last;
  };

  NativeStream native();
  void destroy_retired_graphs() RUNNEL_REQUIRES(markers_lock_);
  void submit(const Command& command) RUNNEL_REQUIRES(enqueue_mutex_);
  void launch(const Command& command);
  void call(ForeignCode& code, std::uint64_t number);
  void make_reduction_scratch();
  NativeEvent take_spare_event();
  void add_marker(NativeEvent event) RUNNEL_REQUIRES(enqueue_mutex_);
  void follow_tail() RUNNEL_REQUIRES(enqueue_mutex_);
  void mark_tail() RUNNEL_REQUIRES(enqueue_mutex_);
  [[nodiscard]] bool relays_markers() const;
  NativeStream relay() RUNNEL_REQUIRES(enqueue_mutex_);
  Status query(const Marker& marker);
  void set_tail(std::uint64_t number) RUNNEL_REQUIRES(enqueue_mutex_);
  void set_tail_elsewhere(std::uint64_t number, NativeEvent marker) RUNNEL_REQUIRES(enqueue_mutex_);
  void make_wait(NativeStream waiter, std::uint64_t number);
  [[nodiscard]] std::uint64_t progress() const;
  std::uint64_t collect_markers(std::uint64_t known, std::uint64_t wanted)
      RUNNEL_REQUIRES(markers_lock_);
  void recycle_markers() RUNNEL_REQUIRES(markers_lock_);
  bool has_run_dry(std::uint64_t tail);
  void fail_pending(const Failure& failure);

  Context& context_;
  Poller& poller_;
  Timeline& timeline_;
  const StreamOptions options_;
  std::uint64_t* const progress_;  // Null if every command gets a marker.
  std::uint64_t* const progress_on_gpu_;

  // Held while the native stream is given anything, and so perhaps for long.
  Mutex enqueue_mutex_;
  bool tail_marked_ RUNNEL_GUARDED_BY(enqueue_mutex_) = true;
  NativeEvent tail_marker_ RUNNEL_GUARDED_BY(enqueue_mutex_) = nullptr;
  NativeStream relay_ RUNNEL_GUARDED_BY(enqueue_mutex_) = nullptr;
  NativeEvent relay_event_ RUNNEL_GUARDED_BY(enqueue_mutex_) = nullptr;
  // The native stream does not wait yet for the last command, whose marker is on others.
  bool is_tail_elsewhere_ RUNNEL_GUARDED_BY(enqueue_mutex_) = false;
  // The native stream may have more than the commands up to the tail.
  bool opened_ RUNNEL_GUARDED_BY(enqueue_mutex_) = false;
  KernelLaunch::Footprint last_launch_ RUNNEL_GUARDED_BY(enqueue_mutex_) =
      KernelLaunch::Footprint::none;

  // These belong to the thread that is using the stream.
  std::byte* reduction_scratch_ = nullptr;
  NativeEvent join_event_ = nullptr;
  Fences fences_{context_};

  std::atomic<NativeStream> native_ = nullptr;
  std::atomic<std::uint64_t> tail_ = 0;  // The last number on the native stream.
  std::atomic<unsigned> polls_ = 0;
  // A task's body has the stream, and a query would spoil its capture.
  std::atomic<bool> may_be_captured_ = false;

  // Taken after enqueue_mutex_, or alone to poll. Held across driver queries.
  SpinLock markers_lock_;
  std::deque<Marker, RecyclingAllocator<Marker>> markers_ RUNNEL_GUARDED_BY(markers_lock_);
  std::vector<NativeEvent> spare_events_ RUNNEL_GUARDED_BY(markers_lock_);
  std::vector<RetiredGraph> retired_graphs_ RUNNEL_GUARDED_BY(markers_lock_);
  // No marker up to this number is pending.
  std::uint64_t collected_ RUNNEL_GUARDED_BY(markers_lock_) = 0;
};

}  // namespace runnel::detail
