// Elements that lie at regular distances in an array: a box, a component, or columns first.
#pragma once

#include <concepts>
#include <utility>

#include "runnel/array.hpp"
#include "runnel/detail/strided_shape.hpp"

namespace runnel {

template <class T, int N>
class Strided;

/// What a body captures of a Strided. It is bound and checked as a View is.
template <class T, int N = 1>
class StridedView {
 public:
  StridedView() = default;

  RUNNEL_FN T& operator[](Point<N> point) const { return storage_[shape_.offset(point)]; }
  RUNNEL_FN T& operator()(std::integral auto... coordinates) const {
    return (*this)[detail::Shape<N>::point(coordinates...)];
  }

  /// The element at the lower bounds.
  [[nodiscard]] RUNNEL_FN T* data() const { return storage_.data(); }
  [[nodiscard]] RUNNEL_FN Box<N> bounds() const { return shape_.axes.bounds(); }
  [[nodiscard]] RUNNEL_FN Index extent(int axis) const { return shape_.axes.extents[axis]; }
  [[nodiscard]] RUNNEL_FN Index stride(int axis) const { return shape_.strides[axis]; }

 private:
  template <class, int>
  friend class Strided;

  StridedView(const View<T>& storage, const detail::StridedShape<N>& shape)
      : storage_(storage), shape_(shape) {}

  View<T> storage_;
  detail::StridedShape<N> shape_;
};

/// The calling thread's access to a Strided, open until destroyed, as a HostAccess is.
template <class T, int N = 1>
class StridedAccess {
 public:
  T& operator[](Point<N> point) const& { return storage_[shape_.offset(point)]; }
  decltype(auto) operator[](Point<N> point) const&& {
    return std::move(storage_)[shape_.offset(point)];
  }
  T& operator()(std::integral auto... coordinates) const& {
    return (*this)[detail::Shape<N>::point(coordinates...)];
  }
  decltype(auto) operator()(std::integral auto... coordinates) const&& {
    return std::move(*this)[detail::Shape<N>::point(coordinates...)];
  }

 private:
  template <class, int>
  friend class Strided;

  StridedAccess(HostAccess<T> storage, const detail::StridedShape<N>& shape)
      : storage_(std::move(storage)), shape_(shape) {}

  HostAccess<T> storage_;
  detail::StridedShape<N> shape_;
};

/// A handle on some of an array's elements, which shares their data. Its uses are ordered, and move
/// data, as those of the slice from its first element to its last.
template <class T, int N = 1>
class Strided {
 public:
  Strided() = default;
  /// All of the array, with its bounds.
  explicit Strided(const Array<T, N>& array) : storage_(array.flat()) {
    shape_.axes = detail::Shape<N>(array.bounds());
    Index stride = storage_.size() > 0 ? 1 : 0;
    for (int axis = N - 1; axis >= 0; stride *= array.extent(axis--)) shape_.strides[axis] = stride;
  }
  /// The point at the lower bounds is the first element of `storage`, and a step along an axis
  /// moves on by its stride. Throws `invalid_argument` if a stride is negative, or a point lies
  /// beyond.
  Strided(const Array<T>& storage, const Box<N>& bounds, Point<N> strides) {
    shape_.axes = detail::Shape<N>(bounds);
    for (int axis = 0; axis < N; ++axis) shape_.strides[axis] = detail::coordinate(strides, axis);
    const Index span =
        detail::checked_span(shape_.axes.extents, shape_.strides, N, detail::raw(storage));
    storage_ = storage.flat().slice(0, span);
  }

  [[nodiscard]] Box<N> bounds() const { return shape_.axes.bounds(); }
  [[nodiscard]] Index extent(int axis) const { return shape_.axes.extents[axis]; }
  [[nodiscard]] Index stride(int axis) const { return shape_.strides[axis]; }
  /// The elements from the first to the last, with those between.
  [[nodiscard]] const Array<T>& storage() const { return storage_; }

  /// The points of a box within the bounds, which keep their coordinates.
  [[nodiscard]] Strided part(const Box<N>& box) const {
    for (int axis = 0; axis < N; ++axis) {
      const Index lower = shape_.axes.lower[axis];
      detail::check_part(detail::coordinate(box.begin, axis), detail::coordinate(box.end, axis),
                         lower, lower + extent(axis), axis);
    }
    const Index first = box.volume() == 0 ? 0 : shape_.offset(box.begin);
    return {storage_.slice(first, storage_.size()), box, detail::point_of(shape_.strides)};
  }
  /// The points with that index on one axis, without that axis.
  [[nodiscard]] auto component(int axis, Index index) const requires(N > 1) {
    detail::check_axis(axis, N);
    Box<N> layer = bounds();
    if (index < layer.begin[axis] || index >= layer.end[axis]) {
      detail::throw_out_of_bounds(index, layer.begin[axis], layer.end[axis], axis);
    }
    layer.begin[axis] = index;
    layer.end[axis] = index + 1;
    Index begin[N - 1], end[N - 1], strides[N - 1];
    for (int kept = 0; kept < N - 1; ++kept) {
      const int from = kept < axis ? kept : kept + 1;
      begin[kept] = layer.begin[from];
      end[kept] = layer.end[from];
      strides[kept] = stride(from);
    }
    using detail::point_of;
    return Strided<T, N - 1>(part(layer).storage_, {point_of(begin), point_of(end)},
                             point_of(strides));
  }

  /// There is no overwrite(), since the elements between must keep their values.
  [[nodiscard]] StridedView<const T, N> read() const { return {storage_.read(), shape_}; }
  [[nodiscard]] StridedView<T, N> write() const { return {storage_.write(), shape_}; }
  [[nodiscard]] StridedView<T, N> write_shared() const { return {storage_.write_shared(), shape_}; }
  StridedAccess<const T, N> host_read() const { return {storage_.host_read(), shape_}; }
  StridedAccess<T, N> host_write() const { return {storage_.host_write(), shape_}; }

 private:
  Array<T> storage_;
  detail::StridedShape<N> shape_;
};

/// The layout of Fortran and BLAS, in which the first axis varies fastest. `leading` is the
/// distance between columns, or 0 if they have no gaps.
template <class T, int N>
Strided<T, N> column_major(const Array<T>& storage, const Box<N>& bounds, Index leading = 0) {
  Index strides[N];
  detail::set_column_major(strides, detail::Shape<N>(bounds).extents, N, leading);
  return {storage, bounds, detail::point_of(strides)};
}

}  // namespace runnel
