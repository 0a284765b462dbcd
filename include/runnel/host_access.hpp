#pragma once

#include <concepts>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

#include "runnel/detail/raw_array.hpp"
#include "runnel/detail/shape.hpp"
#include "runnel/geometry.hpp"

namespace runnel {

template <class T, int N>
class Array;

/// The calling thread's access to an array, open until destroyed; a contiguous range. While it is
/// open, a conflicting call from this thread throws `invalid_state`, and other threads' work waits.
template <class T, int N = 1>
class HostAccess {
  // A reference into a temporary access would outlive it, so a read gives a copy.
  using Element = std::conditional_t<std::is_const_v<T> && std::is_copy_constructible_v<T>,
                                     std::remove_const_t<T>, T&>;

 public:
  HostAccess() = default;
  HostAccess(HostAccess&&) noexcept = default;
  HostAccess& operator=(HostAccess&&) noexcept = default;
  ~HostAccess() = default;

  T& operator[](Point<N> point) const& { return begin()[shape_.offset(point)]; }
  Element operator[](Point<N> point) const&& { return (*this)[point]; }
  T& operator()(std::integral auto... coordinates) const& {
    return (*this)[detail::Shape<N>::point(coordinates...)];
  }
  Element operator()(std::integral auto... coordinates) const&& { return (*this)(coordinates...); }

  [[nodiscard]] T* data() const& { return begin(); }
  [[nodiscard]] T* begin() const& { return static_cast<T*>(raw_.data()); }
  [[nodiscard]] T* end() const& { return begin() + size(); }
  [[nodiscard]] Index size() const { return raw_.data() == nullptr ? 0 : size_; }
  [[nodiscard]] Index extent(int axis) const { return shape_.extents[axis]; }
  [[nodiscard]] Box<N> bounds() const { return shape_.bounds(); }

  /// Each of these would outlive a temporary access. Give the access a name first.
  T* data() const&& = delete;
  T* begin() const&& = delete;
  T* end() const&& = delete;
  operator std::span<const T>() && = delete;

 private:
  template <class, int>
  friend class Array;

  HostAccess(const detail::RawArray& array, detail::Access access, const detail::Shape<N>& shape)
      : raw_(array.open_on_host(access)), shape_(shape), size_(array.size()) {}

  detail::RawAccess raw_;
  detail::Shape<N> shape_;
  Index size_ = 0;
};

}  // namespace runnel
