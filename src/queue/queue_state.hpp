// What all copies of one Queue share.
#pragma once

#include <optional>
#include <string>

#include "array/tracked_work.hpp"
#include "runnel/queue.hpp"
#include "schedule/placement.hpp"
#include "schedule/submission_tuner.hpp"

namespace runnel::detail {

class QueueState {
 public:
  QueueState(Device device, const QueueOptions& options);
  QueueState(NativeStream borrowed, Device device, std::string_view name);
  QueueState(const QueueState&) = delete;
  QueueState& operator=(const QueueState&) = delete;
  ~QueueState();

  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] std::string_view name() const { return name_; }
  [[nodiscard]] bool is_borrowed() const { return borrowed_.has_value(); }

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
  Placement place(std::unique_ptr<Work> work, bool gates);
  void send_off(const Placement& placement);
  Event submit_wait(std::unique_ptr<Work> work, bool gates);
  void wait_until_enqueueable(const Work& work, const Uses& uses, Device location);

  const Device device_;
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
