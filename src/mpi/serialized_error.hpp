#pragma once

#include <exception>

#include "runnel/error.hpp"

namespace runnel::detail {

/// An exception's code and message, in a fixed size that can be sent to other ranks.
struct SerializedError {
  static SerializedError of(const std::exception_ptr& failure);
  /// The error to throw on the receiving rank. Its message names the rank that failed.
  [[nodiscard]] Error from_rank(int rank) const;

  ErrorCode code = ErrorCode::task_failed;
  char message[1020] = "an unknown exception";
};

}  // namespace runnel::detail
