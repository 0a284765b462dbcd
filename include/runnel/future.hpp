#pragma once

#include <utility>

#include "runnel/array.hpp"
#include "runnel/error.hpp"
#include "runnel/event.hpp"

namespace runnel {

template <class T>
class Future;

namespace detail {
template <class T>
Future<T> make_future(Array<T> value, Event event);
}

/// A reduction's result, or a count. It stays on its device, where a later body can read it without
/// the host waiting.
template <class T>
class Future {
 public:
  Future() = default;

  /// Waits, and throws the reduction's failure.
  [[nodiscard]] T get() const {
    if (value_.size() == 0) {
      throw Error(ErrorCode::invalid_state, "Future::get: no reduction made this future");
    }
    return value_.host_read()[0];
  }
  /// A view of one element.
  [[nodiscard]] View<const T> read() const { return value_.read(); }
  /// The array of one element that holds the value.
  [[nodiscard]] const Array<T>& array() const { return value_; }
  [[nodiscard]] Event event() const { return event_; }

 private:
  friend Future detail::make_future<>(Array<T>, Event);
  Future(Array<T> value, Event event) : value_(std::move(value)), event_(event) {}

  Array<T> value_;
  Event event_;
};

template <class T>
Future<T> detail::make_future(Array<T> value, Event event) {
  return {std::move(value), event};
}

}  // namespace runnel
