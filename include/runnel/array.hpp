#pragma once

#include <concepts>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "runnel/detail/raw_array.hpp"
#include "runnel/detail/shape.hpp"
#include "runnel/device.hpp"
#include "runnel/device_access.hpp"
#include "runnel/event.hpp"
#include "runnel/geometry.hpp"
#include "runnel/host_access.hpp"
#include "runnel/memory.hpp"
#include "runnel/view.hpp"

namespace runnel {

namespace detail {
struct Embedding;
template <class T, int N>
const RawArray& raw(const Array<T, N>& array);
}  // namespace detail

/// Trivially copyable elements, kept coherent across the host and all devices. Copies of an Array
/// share the data. Dropping the last copy is safe while work is pending, and blocks only if the
/// memory is borrowed.
template <class T, int N = 1>
class Array {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T>,
                "an Array's elements must be trivially copyable, and not const");
  static_assert(alignof(T) <= 256, "an Array's memory is aligned to 256 bytes");

 public:
  Array() = default;
  /// Reads as zeros, and takes memory where it is first used.
  explicit Array(Point<N> extents, std::string_view name = {}, Memory memory = Memory::automatic)
      : Array(detail::Shape<N>(extents), name, memory) {}
  /// The same, indexed by the points of a box.
  template <std::same_as<Box<N>> Bounds>
  explicit Array(const Bounds& bounds, std::string_view name = {},
                 Memory memory = Memory::automatic)
      : Array(detail::Shape<N>(bounds), name, memory) {}
  explicit Array(std::span<const T> values, std::string_view name = {},
                 Memory memory = Memory::automatic) requires(N == 1)
      : Array(static_cast<Index>(values.size()), name, memory) {
    raw_.assign(values.data());
  }
  Array(Point<N>, std::integral auto) = delete;  // Array(n, 0) would pass a null name.

  /// An array over the caller's memory on `where`, which is usable after `ready` and is never freed
  /// here. Dropping the last copy or slice calls give_back() and waits for it. A body's own
  /// copies do not count. Throws `invalid_argument` if the memory overlaps some that is still
  /// borrowed, unless both are const.
  static Array borrow(T* data, Point<N> extents, Device where, Event ready,
                      std::string_view name = {}) {
    Array array(extents, name, Memory::mirrored);
    array.raw_.borrow(data, true, where, ready);
    return array;
  }
  /// Writing this one throws `invalid_state`.
  static Array borrow(const T* data, Point<N> extents, Device where, Event ready,
                      std::string_view name = {}) {
    Array array(extents, name, Memory::mirrored);
    array.raw_.borrow(data, false, where, ready);
    return array;
  }
  /// Once the event is done, all the borrowed memory is up to date and the caller's again. Later
  /// uses of the array throw `invalid_state`, and a second call returns the same event.
  Event give_back() const { return raw_.give_back(); }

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
  [[nodiscard]] Box<N> bounds() const { return shape_.bounds(); }

  /// The same data with other lower bounds.
  [[nodiscard]] Array starting_at(Point<N> lower) const {
    Array moved(*this);
    for (int axis = 0; axis < N; ++axis) {
      moved.shape_.lower[axis] = detail::coordinate(lower, axis);
      detail::check_upper_bound(moved.shape_.lower[axis], extent(axis), axis);
    }
    return moved;
  }
  /// The same data in one dimension, indexed from 0.
  [[nodiscard]] Array<T> flat() const {
    Array<T> all;
    all.raw_ = raw_;
    all.shape_.extents[0] = size();
    return all;
  }

  /// A part along the first axis, which it indexes from 0. It shares the data, and disjoint slices
  /// do not order each other.
  [[nodiscard]] Array slice(Index begin, Index end) const {
    Array part;
    part.raw_ = raw_.slice(begin, end, extent(0), shape_.lower[0]);
    part.shape_ = shape_;
    part.shape_.extents[0] = end - begin;
    part.shape_.lower[0] = 0;
    return part;
  }

  /// Takes the array's memory on a device now, aligned to 256 bytes, or throws `out_of_memory`.
  /// It then keeps its address there until evict(). Otherwise a full device may move it.
  void reserve(Device device) const { raw_.reserve(device); }
  /// Starts bringing these elements to a device, after their pending writes.
  Event prefetch(Device device) const { return raw_.prefetch(device); }
  /// Frees the whole array's memory on a device after its pending uses, and first saves to the host
  /// what only that device holds. The host's copy and borrowed memory stay.
  Event evict(Device device) const { return raw_.evict(device); }

  /// A new array with the values that these elements have after the work submitted so far. Each
  /// part is copied where it lies, and the call does not wait.
  [[nodiscard]] Array clone(std::string_view name = {}) const {
    Array copy(shape_, name.empty() ? raw_.name() : name, raw_.memory());
    raw_.copy_into_new(copy.raw_, false);
    return copy;
  }
  /// Points this handle at a clone with `rows` along the first axis, of which new ones read as
  /// zeros. Other copies and slices keep the old data. Once there are none, using an earlier view,
  /// field or relation throws `invalid_state`. Throws for a borrowed array.
  void resize(Index rows) {
    if (rows == extent(0)) return;
    if (rows > 0) detail::check_upper_bound(shape_.lower[0], rows, 0);
    detail::Shape<N> shape = shape_;
    shape.extents[0] = rows;
    Array resized(shape, raw_.name(), raw_.memory());
    raw_.copy_into_new(resized.raw_, true);
    *this = std::move(resized);
  }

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
  /// failure of the work that was to write the data. In a task that holds the array by value, they
  /// throw `invalid_state` if something submitted after that task writes these elements.
  HostAccess<const T, N> host_read() const { return {raw_, detail::Access::read, shape_}; }
  HostAccess<T, N> host_write() const { return {raw_, detail::Access::write, shape_}; }
  /// These make a borrowed queue's stream wait in the same way.
  DeviceAccess<const T> device_read(const Queue& queue) const {
    return {raw_, detail::Access::read, queue};
  }
  DeviceAccess<T> device_write(const Queue& queue) const {
    return {raw_, detail::Access::write, queue};
  }

 private:
  template <class, int>
  friend class Array;
  friend struct detail::Embedding;
  friend const detail::RawArray& detail::raw<>(const Array&);

  Array(const detail::Shape<N>& shape, std::string_view name, Memory memory)
      : shape_(shape), raw_({sizeof(T), alignof(T)}, shape.extents, N, name, memory) {}

  detail::Shape<N> shape_;
  detail::RawArray raw_;
};

namespace detail {
template <class T, int N>
const RawArray& raw(const Array<T, N>& array) {
  return array.raw_;
}

/// The same, for a call whose indices count from 0.
template <class T, int N>
const RawArray& raw_from_zero(const char* call, const Array<T, N>& array) {
  const Box<N> bounds = array.bounds();
  for (int axis = 0; axis < N; ++axis) {
    check_zero_based(call, raw(array), coordinate(bounds.begin, axis));
  }
  return raw(array);
}
}  // namespace detail

}  // namespace runnel
