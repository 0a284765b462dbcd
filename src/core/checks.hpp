#pragma once

#include "core/known_settings.hpp"

namespace runnel::detail {

/// What RUNNEL_CHECK asks for.
struct Checks {
  bool streams = false;  ///< Verify each promise of stream order.
  bool sync = false;     ///< Wait for each operation on a GPU before going on.
};

/// Throws `invalid_argument` for a value that makes no sense.
inline const Checks& checks() {
  static const Checks asked = [] {
    const auto choice = setting::check();
    return choice ? Checks{*choice != 1, *choice != 0} : Checks{};
  }();
  return asked;
}

}  // namespace runnel::detail
