#pragma once

#include <string>
#include <string_view>

#include "runnel/error.hpp"
#include "runnel/options.hpp"

namespace runnel::detail {

/// For a call that takes LaunchOptions, but that the device cannot skip.
inline void refuse_condition(std::string_view call, const LaunchOptions& options) {
  if (options.only_if.flag() == nullptr) return;
  throw Error(
      ErrorCode::unsupported,
      std::string(call) +
          ": the device cannot skip this, so it takes no only_if; read the flag on the host");
}

}  // namespace runnel::detail
