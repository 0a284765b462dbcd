#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace runnel::command {

/// Something that the user must correct: an argument, or a file's contents. The exit status is 2.
class BadInput : public std::runtime_error {
 public:
  template <class... Values>
  explicit BadInput(fmt::format_string<Values...> format, Values&&... values)
      : std::runtime_error(fmt::format(format, std::forward<Values>(values)...)) {}
};

}  // namespace runnel::command
