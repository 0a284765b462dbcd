#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <initializer_list>
#include <vector>

#include "runnel/config.hpp"
#include "runnel/detail/clock.hpp"
#include "runnel/device.hpp"

namespace runnel {

namespace detail {
class Timeline;
}

/// The end of one operation. It is trivially copyable, owns nothing and stays valid for the life
/// of the process. Any thread may wait for it, any number of times.
class RUNNEL_API Event {
 public:
  /// An event that is already done.
  Event() = default;

  /// Whether the operation has finished or failed.
  [[nodiscard]] bool done() const;
  /// Throws the operation's failure, or `invalid_state` if it depends on the calling task or on an
  /// access that the calling thread holds open.
  void wait() const;
  /// As wait(), but returns false once the time is up.
  bool wait_for(std::chrono::nanoseconds timeout) const;

 private:
  friend struct detail::Internal;
  Event(detail::Timeline* timeline, std::uint64_t number) : timeline_(timeline), number_(number) {}

  detail::Timeline* timeline_ = nullptr;
  std::uint64_t number_ = 0;
};

/// A list of events. Up to four are held inline.
class Events {
 public:
  Events() = default;
  Events(Event event) : size_(1), few_{event} {}
  Events(std::initializer_list<Event> events) { assign(events.begin(), events.size()); }
  Events(const std::vector<Event>& events) { assign(events.data(), events.size()); }

  [[nodiscard]] const Event* begin() const { return many_.empty() ? few_ : many_.data(); }
  [[nodiscard]] const Event* end() const { return begin() + size(); }
  [[nodiscard]] std::size_t size() const { return many_.empty() ? size_ : many_.size(); }

 private:
  static constexpr std::size_t inline_capacity = 4;

  void assign(const Event* events, std::size_t count) {
    if (count > inline_capacity) {
      many_.assign(events, events + count);
      return;
    }
    for (; size_ < count; ++size_) few_[size_] = events[size_];
  }

  std::size_t size_ = 0;
  Event few_[inline_capacity];
  std::vector<Event> many_;
};

/// Done when all are; fails if any does.
RUNNEL_API Event when_all(const Events& events);

/// The work that a CUDA or HIP event stands for now. The caller may then record it again or destroy
/// it.
RUNNEL_API Event import_event(NativeEvent event, Device device);

/// An event that the program completes, once. Destroying one that is still open fails it.
class RUNNEL_API UserEvent {
 public:
  UserEvent();
  UserEvent(UserEvent&& other) noexcept;
  UserEvent& operator=(UserEvent&& other) noexcept;
  ~UserEvent();

  [[nodiscard]] Event event() const { return event_; }
  /// These throw `invalid_state` if the event is no longer open.
  void trigger();
  void fail(std::exception_ptr cause);

 private:
  void abandon() noexcept;

  Event event_;
};

}  // namespace runnel
