// What all copies of one Queue share.
#pragma once

#include <optional>
#include <string>

#include "array/tracked_work.hpp"
#include "runnel/queue.hpp"
#include "schedule/scheduler.hpp"
#include "schedule/submission_tuner.hpp"

namespace runnel::detail {

class QueueState {
 public:
  QueueState(Device device, const QueueOptions& options);
  QueueState(NativeStream borrowed, Device device, std::string_view name);
  QueueState(const QueueState&) = delete;
  QueueState& operator=(const QueueState&) = delete;
  ~QueueState();

  [[nodiscard]] Device device() const { return scheduler_.device(); }
  [[nodiscard]] Scheduler& scheduler() const { return scheduler_; }
  /// For this queue's device, or for the host.
  [[nodiscard]] Backend& backend_for(Device location) const {
    return location == device() ? scheduler_.backend() : backend_of(location);
  }
  [[nodiscard]] std::string_view name() const { return name_; }
  [[nodiscard]] bool is_borrowed() const { return borrowed_.has_value(); }
  [[nodiscard]] Submission submission() const { return submission_; }

  /// Puts work in this queue's order and in that of its arrays, which it needs on `location`, and
  /// sends it on its way. If this throws, nothing has changed.
  Event submit(std::unique_ptr<TrackedWork> work, const Uses& uses, Device location);

  /// An event that all later work of this queue comes after, or a default one.
  [[nodiscard]] Event next_event() const;
  /// The ends of all work so far.
  Dependencies tails();
  Event mark();
  void depend_on(const Events& events);
  void wait();

 private:
  template <class Kind>
  Placement place(std::unique_ptr<Kind>&& work, bool gates) {
    return lanes_ ? lanes_->place(std::move(work), gates) : lane_->place(std::move(work));
  }
  void dispatch_and_pace(const Placement& placement);
  Event submit_wait(std::unique_ptr<Work> work, bool gates);
  void wait_until_enqueueable(const Work& work, const Uses& uses, Device location);

  Scheduler& scheduler_;
  const std::string name_;
  const Submission submission_;
  const std::optional<NativeStream> borrowed_;
  const void* only_thread_ = nullptr;
  Lane* lane_ = nullptr;          // In order, there is this,
  std::optional<LaneSet> lanes_;  // and otherwise these.
  SubmissionTuner tuner_;
};

inline QueueState& state_of(const Queue& queue) { return *Internal::state(queue); }

}  // namespace runnel::detail
