// Which types have NaNs, and which values are one.
#pragma once

#include <type_traits>

#include "runnel/config.hpp"

namespace runnel::detail {

/// CUDA's 16-bit floating-point classes, recognised without including their headers.
template <class T>
concept HalfFloat = std::is_class_v<T> && sizeof(T) == 2 && requires(T value) {
  __hisnan(value);
};

template <class T>
constexpr bool has_nans = std::is_floating_point_v<T> || HalfFloat<T>;

template <class T>
RUNNEL_FN constexpr bool is_nan([[maybe_unused]] const T& value) {
  if constexpr (has_nans<T>) {
    return !(value == value);  // NOLINT(misc-redundant-expression)
  } else {
    return false;
  }
}

}  // namespace runnel::detail
