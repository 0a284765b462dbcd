// Kernels that are ready for one device's streams, gathered so that they can go out as a graph.
#pragma once

#include "schedule/batch_sender.hpp"

namespace runnel::detail {

/// One thread at a time adds to it, and any may flush it. A timeline may point at a batch that has
/// since been flushed, so batches last as long as their scheduler and are reused.
class Batch final : public Gatherer {
 public:
  explicit Batch(Backend& backend, bool expects_repeats = true)
      : backend_(backend), sender_(backend, expects_repeats) {}

  /// For the owner of the sink's lane. Each dependency of the kernel is released, or in this batch.
  void add(Sink& sink, Work& work, SentWork& sent) noexcept;
  /// Sends out all that it has.
  void flush(SentWork& sent) noexcept;
  void flush() noexcept override {
    SentWork sent;
    flush(sent);
  }
  /// As flush(). Returns true if the copy, which is its sink's next work, went out as a Passenger.
  bool flush_with(Sink& sink, Work& copy, SentWork& sent) noexcept;
  /// For the thread that adds. Sets the kernels aside for a helper's send_passed(), or else sends
  /// them and returns false. If no helper comes, the next call of this or of flush() sends them.
  /// Only those calls retire them, since their views are cheapest to drop where they were made.
  bool pass_on(SentWork& sent) noexcept;
  void send_passed() noexcept;
  void forget_graphs();
  /// Whether it has sent several kernels together since then.
  [[nodiscard]] bool has_met_shapes() const {
    return has_met_shapes_.load(std::memory_order_relaxed);
  }
  /// How many batches in a row have had a shape that had not come lately.
  [[nodiscard]] unsigned new_shapes() const { return new_shapes_.load(std::memory_order_relaxed); }

 private:
  using Member = GatheredKernels::Member;

  Member* member_for(const Timeline* timeline) RUNNEL_REQUIRES(mutex_);
  bool would_delay_others(const Sink& sink, const Work& work) RUNNEL_REQUIRES(mutex_);
  void add_node(Member& member, Work& work) RUNNEL_REQUIRES(mutex_);
  std::optional<std::size_t> place_for(const Work& copy) RUNNEL_REQUIRES(mutex_);
  void send_all(SentWork& sent) noexcept RUNNEL_REQUIRES(mutex_);
  void end_gathering(SentWork& sent) noexcept RUNNEL_REQUIRES(mutex_);
  void send(const GatheredKernels& kernels) noexcept RUNNEL_REQUIRES(sending_);
  void finish_passed(SentWork& sent) noexcept RUNNEL_REQUIRES(sending_);
  void empty_into(GatheredKernels& kernels, SentWork& sent) const;
  void await_helper() const;

  Backend& backend_;
  Mutex mutex_;
  GatheredKernels gathered_ RUNNEL_GUARDED_BY(mutex_);
  /// Sending them would change what their sink knows of other streams, or tell a tool.
  bool needs_its_lane_ RUNNEL_GUARDED_BY(mutex_) = false;

  // It is held while kernels are enqueued, and so across calls to the driver.
  Mutex sending_;
  BatchSender sender_ RUNNEL_GUARDED_BY(sending_);
  GatheredKernels passed_ RUNNEL_GUARDED_BY(sending_);  // They precede the gathered ones.
  bool has_unsent_ RUNNEL_GUARDED_BY(sending_) = false;
  // These three are written under `sending_`.
  std::atomic<unsigned> new_shapes_ = 0;
  std::atomic<bool> is_helper_sending_ = false, has_met_shapes_ = false;
};

}  // namespace runnel::detail
