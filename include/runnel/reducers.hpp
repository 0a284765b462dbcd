// The usual ways to combine the values of a reduction.
#pragma once

#include "runnel/config.hpp"

namespace runnel {

namespace detail {
/// A base for operations whose operands may be taken in any order, which a GPU does faster.
struct Commutative {};
}  // namespace detail

struct Sum : detail::Commutative {
  template <class T>
  RUNNEL_FN T operator()(const T& a, const T& b) const {
    return a + b;
  }
};

struct Min : detail::Commutative {
  template <class T>
  RUNNEL_FN T operator()(const T& a, const T& b) const {
    return b < a ? b : a;
  }
};

struct Max : detail::Commutative {
  template <class T>
  RUNNEL_FN T operator()(const T& a, const T& b) const {
    return a < b ? b : a;
  }
};

/// A value and where it was found.
template <class T>
struct Indexed {
  T value;
  Index index;
};

/// Of equal values, these keep the one with the lowest index.
struct ArgMin : detail::Commutative {
  template <class T>
  RUNNEL_FN Indexed<T> operator()(const Indexed<T>& a, const Indexed<T>& b) const {
    return b.value < a.value || (b.value == a.value && b.index < a.index) ? b : a;
  }
};

struct ArgMax : detail::Commutative {
  template <class T>
  RUNNEL_FN Indexed<T> operator()(const Indexed<T>& a, const Indexed<T>& b) const {
    return a.value < b.value || (b.value == a.value && b.index < a.index) ? b : a;
  }
};

}  // namespace runnel
