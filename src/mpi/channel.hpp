#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "core/outside_work.hpp"
#include "runnel/event.hpp"

namespace runnel::detail {

class CommunicatorState;

/// The event of an operation that is being submitted. It is closed again unless it is released, so
/// that a submission which throws leaves no event open for ever.
class NewOutsideEvent {
 public:
  NewOutsideEvent() = default;
  NewOutsideEvent(const NewOutsideEvent&) = delete;
  NewOutsideEvent& operator=(const NewOutsideEvent&) = delete;
  ~NewOutsideEvent() {
    if (!is_released_) close_outside_event(event_);
  }

  [[nodiscard]] Event get() const { return event_; }
  Event release() noexcept {
    is_released_ = true;
    return event_;
  }

 private:
  Event event_ = open_outside_event();
  bool is_released_ = false;
};

/// Operations that are carried out in the order of their submission. The engine's lock guards it.
///
/// An operation is posted once MPI has all its sends and receives. From then on any call to MPI
/// moves it, and the other ranks need nothing more of Runnel here.
class Channel {
 public:
  explicit Channel(CommunicatorState& ranks) : communicator_(ranks) {}
  virtual ~Channel() = default;

  /// Does what it can without blocking, and returns whether any operation is left.
  virtual bool advance() noexcept = 0;
  /// Adds the events that a pending operation needs before it can be posted. `place` counts from
  /// the oldest pending operation, which is 0.
  virtual void list_inputs(std::size_t place, std::vector<Event>& inputs) const = 0;
  /// Whether the event is the end of a pending operation at this place or a later one.
  [[nodiscard]] virtual bool ends_from(std::size_t place, Event event) const = 0;

 protected:
  /// A subclass calls these when its oldest pending operation has been posted, and has ended.
  void count_post() { posted_ = ended_ + 1; }
  void count_end() { posted_ = ++ended_; }

  [[nodiscard]] CommunicatorState& communicator() const { return communicator_; }

 private:
  friend class Engine;

  [[nodiscard]] bool is_posted() const { return posted_ == submitted_; }
  [[nodiscard]] std::size_t first_unposted() const { return posted_ - ended_; }

  CommunicatorState& communicator_;
  bool busy_ = false;
  bool is_postponed_ = false;  ///< Engine::post() gave way to a rank that holds messages.
  std::atomic<std::uint64_t> submitted_ = 0, posted_ = 0, ended_ = 0;
  std::atomic<std::uint64_t> stalled_at_ = UINT64_MAX;  ///< `ended_` when a pause last gave up.
};

}  // namespace runnel::detail
