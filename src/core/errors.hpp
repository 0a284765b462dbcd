#pragma once

#include <fmt/core.h>

#include <utility>

#include "runnel/error.hpp"

namespace runnel::detail {

template <class... Arguments>
[[noreturn, gnu::cold, gnu::noinline]] void throw_error(ErrorCode code,
                                                        fmt::format_string<Arguments...> format,
                                                        Arguments&&... arguments) {
  throw Error(code, fmt::format(format, std::forward<Arguments>(arguments)...));
}

}  // namespace runnel::detail
