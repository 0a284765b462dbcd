// The usual ways to combine the values of a reduction.
#pragma once

#include "runnel/config.hpp"
#include "runnel/min_max.hpp"

namespace runnel {

/// A base for an operation whose operands may be taken in any order, which a GPU does faster.
struct Commutative {};

namespace detail {
/// These take any start value.
struct BuiltIn : Commutative {};
}  // namespace detail

struct Sum : detail::BuiltIn {
  template <class T>
  RUNNEL_FN T operator()(const T& a, const T& b) const {
    return a + b;
  }
};

/// These and the next two give NaN if any value is one.
struct Min : detail::BuiltIn {
  template <class T>
  RUNNEL_FN T operator()(const T& a, const T& b) const {
    return runnel::min(a, b);
  }
};

struct Max : detail::BuiltIn {
  template <class T>
  RUNNEL_FN T operator()(const T& a, const T& b) const {
    return runnel::max(a, b);
  }
};

/// A value and where it was found.
template <class T>
struct Indexed {
  T value;
  Index index;
};

namespace detail {
/// `b_is_better` compares the two values.
template <class T>
RUNNEL_FN Indexed<T> better_of(const Indexed<T>& a, const Indexed<T>& b, bool b_is_better) {
  const bool is_tie = b.value == a.value || (is_nan(a.value) && is_nan(b.value));
  return (is_tie ? b.index < a.index : b_is_better || is_nan(b.value)) ? b : a;
}
}  // namespace detail

/// Of equal values, or of NaNs, these keep the one with the lowest index.
struct ArgMin : detail::BuiltIn {
  template <class T>
  RUNNEL_FN Indexed<T> operator()(const Indexed<T>& a, const Indexed<T>& b) const {
    return detail::better_of(a, b, b.value < a.value);
  }
};

struct ArgMax : detail::BuiltIn {
  template <class T>
  RUNNEL_FN Indexed<T> operator()(const Indexed<T>& a, const Indexed<T>& b) const {
    return detail::better_of(a, b, a.value < b.value);
  }
};

}  // namespace runnel
