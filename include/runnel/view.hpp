#pragma once

#include <concepts>
#include <type_traits>

#include "runnel/config.hpp"
#include "runnel/detail/raw_array.hpp"
#include "runnel/detail/shape.hpp"
#include "runnel/geometry.hpp"

namespace runnel {

template <class T, int N>
class Array;

/// What a body captures, by value. Submitting the body orders it after earlier conflicting uses of
/// its views, brings their data to the device and binds them. A view keeps its data alive and can
/// be captured any number of times; an empty one is ignored.
///
/// A view that no submission bound, such as one reached by reference or through `this`, has no
/// data: on the CPU, indexing and data() throw `invalid_state`, and on a GPU it is null. Without
/// NDEBUG, indexing also checks its bounds; with it, a loop must not index an empty view.
template <class T, int N = 1>
class View {
 public:
  View() = default;
  template <std::same_as<std::remove_const_t<T>> Mutable>
  RUNNEL_FN View(const View<Mutable, N>& other) requires(std::is_const_v<T>)
      : raw_(other.raw_), shape_(other.shape_) {
    raw_.access = detail::Access::read;
  }

  RUNNEL_FN T& operator[](Point<N> point) const {
    const Index offset = shape_.offset(point);
#ifndef RUNNEL_ON_GPU
    if (raw_.data == nullptr && raw_.is_in_loop == 0) detail::throw_unbound(raw_.state, raw_.count);
#endif
    return static_cast<T*>(raw_.data)[offset];
  }
  RUNNEL_FN T& operator()(std::integral auto... coordinates) const {
    return (*this)[detail::Shape<N>::point(coordinates...)];
  }

  [[nodiscard]] RUNNEL_FN T* data() const {
#ifndef RUNNEL_ON_GPU
    if (raw_.data == nullptr && raw_.count > 0) detail::throw_unbound(raw_.state, raw_.count);
#endif
    return static_cast<T*>(raw_.data);
  }
  [[nodiscard]] RUNNEL_FN Index size() const { return raw_.count; }
  [[nodiscard]] RUNNEL_FN Index extent(int axis) const { return shape_.extents[axis]; }
  [[nodiscard]] RUNNEL_FN Box<N> bounds() const { return shape_.bounds(); }

 private:
  template <class, int>
  friend class View;
  template <class, int>
  friend class Array;

  View(const detail::RawArray& array, detail::Access access, const detail::Shape<N>& shape)
      : raw_(array.view(access)), shape_(shape) {
    raw_.shape_bytes = sizeof shape_;
  }

  detail::RawView raw_;
  detail::Shape<N> shape_;
};

}  // namespace runnel
