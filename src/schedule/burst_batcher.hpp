// Gathers a lane's kernels, without a hint, while they come faster than they could be launched.
#pragma once

#include "schedule/batch.hpp"
#include "schedule/executor.hpp"

namespace runnel::detail {

class Scheduler;

/// The first kernel of a burst is launched at once, and those that follow closely are gathered. If
/// the submitter then goes off to do something else, a timer sends them out. With a core to spare,
/// the launch thread sends one batch while the submitter fills the next. The lane's owner calls
/// the members, unless they say otherwise.
class BurstBatcher final : Timer {
 public:
  /// A kernel that comes later than this after the last submission could have been launched in that
  /// time, and begins a new burst.
  static constexpr std::chrono::microseconds longest_gap{5};
  /// The device may be idle while a batch fills, so one is held for no longer than this, or than
  /// half of the burst before it.
  static constexpr std::chrono::microseconds longest_hold{16};
  /// The timer's period grows within these bounds, for as long as it finds nothing left behind.
  static constexpr std::chrono::microseconds shortest_period{50}, longest_period{1000};
  /// Batches that follow each other so closely are worth waking the launch thread for.
  static constexpr std::chrono::microseconds busy_interval{300};
  /// A kernel with so many points takes far longer than its launch.
  static constexpr Index large_count = Index{1} << 22;

  BurstBatcher(Scheduler& scheduler, Timeline& timeline);

  /// The batch for work that its submitter is releasing, or null to launch it. The submitter must
  /// call end_submission() afterwards.
  Batch* batch_for_new(const Work& work, SentWork& sent);
  /// The same for work that has been waiting in the lane.
  Batch* batch_for_backlog(const Work& work, SentWork& sent);
  /// Called once a kernel has been gathered. Sees to it that the batch goes out.
  void watch(SentWork& sent);
  /// The submitter is about to return to the program. It need not own the lane any more.
  void end_submission(std::uint64_t number);

  void flush(SentWork& sent) {
    if (is_holding()) batch_.flush(sent);
  }
  [[nodiscard]] bool may_have_graphs() const { return batch_.has_met_shapes(); }
  void forget_graphs() { batch_.forget_graphs(); }

 private:
  static constexpr Clock::time_point submitting = Clock::time_point::max();

  struct Helper final : Runnable {
    explicit Helper(Batch& served) : batch(served) {}
    void run() noexcept override {
      is_posted = false;
      batch.send_passed();
    }

    Batch& batch;
    std::atomic<bool> is_posted = false;
  };

  [[nodiscard]] bool is_holding() const { return timeline_.gatherer() == &batch_; }
  [[nodiscard]] bool is_worth_holding(const Work& work) const;
  [[nodiscard]] bool should_end_before(const Work& work) const;
  void begin_batch(const Work& work);
  void end_batch(Clock::time_point now, SentWork& sent);
  void run() noexcept override;

  Scheduler& scheduler_;
  Timeline& timeline_;
  Batch batch_;
  Helper helper_{batch_};

  // These are the owner's. The last three mean something only while the batch holds work.
  bool has_spare_core_ = false;
  Clock::time_point cores_counted_, batch_ended_, burst_began_, batch_began_;
  std::uint64_t first_number_ = 0;
  const KernelCode* first_code_ = nullptr;

  /// When the last submission returned, or `submitting`.
  std::atomic<Clock::time_point> last_submission_ = Clock::time_point::min();
  /// Of the last kernel that might have been held. Other work needs no clock long after that.
  std::atomic<std::uint64_t> last_holdable_ = 0;
  /// Whoever sets this posts the timer. The timer clears it, and then looks at the batch once more.
  std::atomic<bool> is_watched_ = false;
  Clock::duration period_ = shortest_period;  // The timer's.
};

}  // namespace runnel::detail
