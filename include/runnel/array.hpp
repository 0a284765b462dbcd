#pragma once

#include <concepts>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "runnel/detail/raw_array.hpp"
#include "runnel/detail/shape.hpp"
#include "runnel/device.hpp"
#include "runnel/geometry.hpp"
#include "runnel/host_access.hpp"
#include "runnel/view.hpp"

namespace runnel {

namespace detail {
template <class T, int N>
const RawArray& raw(const Array<T, N>& array);
}

/// Trivially copyable elements, kept coherent across the host and all devices. Copies of an Array
/// share the data. Dropping the last copy never blocks, and is safe while work is pending.
template <class T, int N = 1>
class Array {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T>,
                "an Array's elements must be trivially copyable, and not const");
  static_assert(alignof(T) <= 256, "an Array's memory is aligned to 256 bytes");

 public:
  Array() = default;
  /// Reads as zeros, and takes memory where it is first used.
  explicit Array(Point<N> extents, std::string_view name = {})
      : shape_(extents), raw_({sizeof(T), alignof(T)}, shape_.extents, N, name) {}
  explicit Array(std::span<const T> values, std::string_view name = {})
    requires(N == 1)
      : Array(static_cast<Index>(values.size()), name) {
    raw_.assign(values.data());
  }
  Array(Point<N>, std::integral auto) = delete;  // Array(n, 0) would pass a null name.

  Array(const Array&) = default;
  Array(Array&& other) noexcept
      : shape_(std::exchange(other.shape_, {})), raw_(std::move(other.raw_)) {}
  Array& operator=(Array other) noexcept {
    shape_ = other.shape_;
    raw_ = std::move(other.raw_);
    return *this;
  }
  ~Array() = default;

  [[nodiscard]] Index size() const { return raw_.size(); }
  [[nodiscard]] Index extent(int axis) const { return shape_.extents[axis]; }

  /// A part along the first axis, indexed from 0. It shares the data, and disjoint slices do not
  /// order each other.
  [[nodiscard]] Array slice(Index begin, Index end) const {
    Array part;
    part.raw_ = raw_.slice(begin, end, extent(0));
    part.shape_ = shape_;
    part.shape_.extents[0] = end - begin;
    return part;
  }

  /// Takes the array's memory on a device now, aligned to 256 bytes, or throws `out_of_memory`.
  void reserve(Device device) const { raw_.reserve(device); }

  [[nodiscard]] View<const T, N> read() const { return {raw_, detail::Access::read, shape_}; }
  /// Reads and writes.
  [[nodiscard]] View<T, N> write() const { return {raw_, detail::Access::write, shape_}; }
  /// Promises to write every element, so nothing is copied in.
  [[nodiscard]] View<T, N> overwrite() const { return {raw_, detail::Access::overwrite, shape_}; }
  /// Promises that writes are disjoint or atomic, so such uses on one device run side by side.
  [[nodiscard]] View<T, N> write_shared() const {
    return {raw_, detail::Access::write_shared, shape_};
  }

  /// These wait for the array's own conflicting uses and for no other work. They throw the
  /// failure of the work that was to write the data.
  HostAccess<const T, N> host_read() const { return {raw_, detail::Access::read, shape_}; }
  HostAccess<T, N> host_write() const { return {raw_, detail::Access::write, shape_}; }

 private:
  friend const detail::RawArray& detail::raw<>(const Array&);

  detail::Shape<N> shape_;
  detail::RawArray raw_;
};

template <class T, int N>
const detail::RawArray& detail::raw(const Array<T, N>& array) {
  return array.raw_;
}

}  // namespace runnel
