// A timeline with its stream and the work that is not on that stream yet.
#pragma once

#include <memory>
#include <optional>

#include "schedule/backpressure.hpp"
#include "schedule/burst_batcher.hpp"
#include "schedule/executor.hpp"
#include "schedule/in_order_failures.hpp"
#include "schedule/next_step.hpp"
#include "schedule/sink.hpp"

namespace runnel::detail {

class Lane;
class LaneSet;
class Scheduler;

/// Work that has its number. The submitter must dispatch it, once it holds no lock.
struct Placement {
  Lane* lane;
  Event event;
  bool owns_lane;  ///< The lane had no owner, and is now the submitter's.
  bool is_own_loop = false;
};

/// Releases work in order, through whichever thread owns it; see next_step.hpp. It holds no lock
/// while it calls a device or a body. Lanes are reused and never destroyed.
class Lane final : public Timeline, public Runnable, Listener {
 public:
  /// A submitter pauses when so much of a lane's work is waiting.
  static constexpr std::uint64_t backlog_limit = 2048;

  Lane(Scheduler& scheduler, StreamOptions options);

  /// Readies an idle lane for a new user. With `counted`, its work counts as the device's launches.
  void reset(bool in_order, bool counted);
  [[nodiscard]] bool is_idle() { return poll_done(submitted()); }
  [[nodiscard]] Scheduler& scheduler() const { return scheduler_; }
  [[nodiscard]] StreamOptions options() const { return options_; }
  [[nodiscard]] bool has_stream() const { return has_stream_; }
  [[nodiscard]] Stream& stream() const { return sink_.stream(); }
  [[nodiscard]] Owner owner() const { return owner_.load(std::memory_order_relaxed); }
  [[nodiscard]] bool is_waiting_for_memory() const { return waits_for_memory_; }

  /// Fetches what place() and dispatch() will write.
  void prefetch() const {
    prefetch_to_write<2>(&lock_);
    prefetch_to_write(&next_runnable);
    prefetch_count();
  }
  /// Takes the work over. The lane's owner may finish and destroy it at any time from then on.
  template <class Kind>
  Placement place(std::unique_ptr<Kind>&& work) {
    return append(*work.release());
  }
  /// Sends placed work on its way. With a batch, a kernel may be gathered into that. Without one,
  /// it may be left in the lane's own batch only under Submission::batched.
  void dispatch(const Placement& placement, Submission submission, Batch* batch) noexcept;
  /// As that, but always through a helper thread, so the caller may hold locks.
  void dispatch_to_helper(const Placement& placement) noexcept;

  /// Called after each dispatch. It pauses if too much work is waiting before `number`.
  void limit_backlog(std::uint64_t number) {
    // Each look takes a cache line from the thread that is making progress.
    constexpr std::uint64_t submissions_between_looks = 256;
    if (number % submissions_between_looks == 0 || backpressure_.is_stalled()) {
      apply_backpressure(number);
    }
  }
  /// Gives a launch thread a moment to catch up, so that the next submitter finds no owner.
  void let_helper_finish();
  /// Whether its own batch has graphs, or has noted shapes that may come to have them.
  [[nodiscard]] bool may_have_graphs() const { return batcher_ && batcher_->may_have_graphs(); }
  void forget_graphs() {
    if (batcher_) batcher_->forget_graphs();
  }

  /// The number of the last observed work, or zero.
  std::uint64_t last_observed();
  // See InOrderFailures.
  std::optional<Event> end_of_work();
  const Failure* report_failure(std::uint64_t number);

  /// What the LaneSet that has this lane knows of it, under that set's lock.
  struct Membership {
    std::atomic<const LaneSet*> set = nullptr;
    std::uint64_t last_that_may_park = 0, failures_collected_through = 0;
    bool spare = false;
  } membership;

 private:
  /// Work that has been placed, and that the owner has not fetched yet.
  struct Inbox {
    void push(Work& work);

    Work* first = nullptr;
    Work* last = nullptr;
    Work* first_without_ahead = nullptr;
  };
  /// The lane's part of the device's counters.
  struct Statistics {
    bool are_kept = false;
    std::uint64_t last_parked = 0;  // Until this number is released, new work is parked too.
    Counters::Tally launches;
  };

  Placement append(Work& work);
  void run() noexcept override;
  void resume() noexcept override;
  /// What a submitter brings to its turn.
  struct Own {
    std::uint64_t number;
    Batch* batch;
    bool may_stay_held;
  };
  void drive(Owner as, Own own) noexcept;
  void flush(Batch* batch, SentWork& sent);
  void pass(Owner from, Owner to);
  void hand_over(Owner from, Owner helper);
  Work* fetch_or_give_up(Owner as);
  bool await_or_park(const Work& work, const Step& step, const Turn& turn, Batch* batch,
                     SentWork& sent);
  Work* release_work(Work& work, Owner as, const Own& own, SentWork& sent);
  void count_as_parked(const Work& work);
  void apply_backpressure(std::uint64_t number);

  alignas(cache_line) Scheduler& scheduler_;
  const StreamOptions options_;
  const bool has_stream_;
  /// Null unless the stream is the lane's own. On others, a graph would end as a whole.
  const std::unique_ptr<BurstBatcher> batcher_;

  alignas(cache_line) SpinLock lock_;  // Also held around advance().
  /// It changes to and from `none` under the lock. Otherwise only the owner changes it.
  std::atomic<Owner> owner_ = Owner::none;
  Inbox inbox_ RUNNEL_GUARDED_BY(lock_);
  Statistics statistics_ RUNNEL_GUARDED_BY(lock_);
  InOrderFailures failures_ RUNNEL_GUARDED_BY(lock_){*this};
  std::uint64_t last_observed_ RUNNEL_GUARDED_BY(lock_) = 0;
  Backpressure backpressure_;

  // These are the owner's.
  alignas(cache_line) Work* fetched_ = nullptr;
  std::atomic<bool> waits_for_memory_ = false;  // Any thread may read it.
  Sink sink_;
};

inline void dispatch(const Placement& placement) noexcept {
  placement.lane->dispatch(placement, Submission::instant, nullptr);
}

}  // namespace runnel::detail
