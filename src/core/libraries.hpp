// The program's shared libraries, whose code pending work may need.
#pragma once

#include <atomic>

#include "runnel/config.hpp"

namespace runnel::detail {

RUNNEL_API void make_resident_slowly(bool& is_resident);

/// Keeps the library that has this variable loaded for good, and sets the variable. Work, cached
/// graphs and the exceptions of failures all refer to its code, and dlclose() cannot be put off.
inline void make_resident(bool& is_resident) {
  if (!std::atomic_ref(is_resident).load(std::memory_order_acquire)) [[unlikely]] {
    make_resident_slowly(is_resident);
  }
}

}  // namespace runnel::detail
