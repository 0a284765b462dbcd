// The smaller and the larger of two values, for bodies: std::min and its kin have no device code.
#pragma once

#include "runnel/config.hpp"
#include "runnel/detail/not_a_number.hpp"

namespace runnel {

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
