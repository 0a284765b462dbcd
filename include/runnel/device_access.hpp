#pragma once

#include "runnel/detail/raw_array.hpp"

namespace runnel {

template <class T, int N>
class Array;

/// A device pointer for the caller's own launches on a borrowed queue's stream, made while this is
/// open. Later uses of the array follow those launches. While it is open, a conflicting call from
/// this thread throws `invalid_state`, and other threads' work waits.
///
/// The host and emulated devices have no native streams, so there the pointer is usable at once.
template <class T>
class DeviceAccess {
 public:
  DeviceAccess() = default;

  [[nodiscard]] T* data() const& { return static_cast<T*>(raw_.data()); }
  T* data() const&& = delete;  // The pointer would outlive the access.

 private:
  template <class, int>
  friend class Array;

  DeviceAccess(const detail::RawArray& array, detail::Access access, const Queue& queue)
      : raw_(array, access, queue) {}

  detail::RawDeviceAccess raw_;
};

}  // namespace runnel
