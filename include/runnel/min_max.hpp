// The smaller and the larger of two values, for bodies: std::min and its kin have no device code.
#pragma once

#include <type_traits>

#include "runnel/config.hpp"

namespace runnel {
namespace detail {

template <class T>
RUNNEL_FN constexpr bool is_nan([[maybe_unused]] const T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    return value != value;  // NOLINT(misc-redundant-expression)
  } else if constexpr (std::is_class_v<T> && std::is_convertible_v<T, float>) {
    return is_nan<float>(value);  // Such as __half.
  } else {
    return false;
  }
}

}  // namespace detail

/// These give NaN if either value is one, and `a` if the two are equal.
template <class T>
RUNNEL_FN constexpr T min(const T& a, const T& b) {
  return b < a || detail::is_nan(b) ? b : a;
}
template <class T>
RUNNEL_FN constexpr T max(const T& a, const T& b) {
  return a < b || detail::is_nan(b) ? b : a;
}

/// The nearest value from `low` to `high`, or NaN if any of the three is one.
template <class T>
RUNNEL_FN constexpr T clamp(const T& value, const T& low, const T& high) {
  return runnel::min(runnel::max(value, low), high);
}

}  // namespace runnel
