#pragma once

#include <deque>
#include <mutex>
#include <vector>

#include "backend/cuda/fences.hpp"
#include "backend/cuda/kernel.hpp"
#include "backend/cuda/poller.hpp"
#include "core/locks.hpp"
#include "core/recycler.hpp"

namespace runnel::detail {

/// A CUDA stream whose every command can be waited for precisely, though most record no event.
///
/// Each of Runnel's kernels begins by writing its predecessor's number to a word of pinned memory.
/// Before anything else is enqueued, a pooled event, called a marker, is recorded for the last
/// command. So each number is the last on its stream, or has a marker, or will be written to the
/// word. A native stream that others use too gets a marker after every command instead.
class CudaStream final : public Stream, public ProgressSource {
 public:
  CudaStream(Context& context, Poller& poller, Timeline& timeline, StreamOptions options);

  void adopt(CUstream native);

  void wait(Event event) override;
  void enqueue(Command& command) override;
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
  void follow(CudaStream& other);
  /// Launches a graph whose first kernel, and whose kernels up to `last`, are this stream's.
  void launch_graph(CUgraphExec graph, std::uint64_t last);
  /// Takes over after a graph on another stream that had this one's kernels up to `last`.
  void rejoin(CudaStream& leader, std::uint64_t last) noexcept;

 private:
  struct Marker {
    std::uint64_t number;
    CUevent event;
  };

  CUstream native();
  void submit(const Command& command) RUNNEL_REQUIRES(enqueue_mutex_);
  void launch(const Command& command);
  void call(ForeignCode& code, std::uint64_t number);
  void make_reduction_scratch();
  CUevent take_spare_event();
  void add_marker(CUevent event) RUNNEL_REQUIRES(enqueue_mutex_);
  void mark_tail() RUNNEL_REQUIRES(enqueue_mutex_);
  void set_tail(std::uint64_t number) RUNNEL_REQUIRES(enqueue_mutex_);
  void make_wait(CUstream waiter, std::uint64_t number);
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
  CUevent tail_marker_ RUNNEL_GUARDED_BY(enqueue_mutex_) = nullptr;
  // The native stream may have more than the commands up to the tail.
  bool opened_ RUNNEL_GUARDED_BY(enqueue_mutex_) = false;
  KernelLaunch::Footprint last_launch_ RUNNEL_GUARDED_BY(enqueue_mutex_) =
      KernelLaunch::Footprint::none;

  // These belong to the thread that is using the stream.
  std::byte* reduction_scratch_ = nullptr;
  CUevent join_event_ = nullptr;
  Fences fences_{context_};

  std::atomic<CUstream> native_ = nullptr;
  std::atomic<std::uint64_t> tail_ = 0;  // The last number on the native stream.
  std::atomic<unsigned> polls_ = 0;

  // Taken after enqueue_mutex_, or alone to poll. Held across driver queries.
  SpinLock markers_lock_;
  std::deque<Marker, RecyclingAllocator<Marker>> markers_ RUNNEL_GUARDED_BY(markers_lock_);
  std::vector<CUevent> spare_events_ RUNNEL_GUARDED_BY(markers_lock_);
  // No marker up to this number is pending.
  std::uint64_t collected_ RUNNEL_GUARDED_BY(markers_lock_) = 0;
};

}  // namespace runnel::detail
