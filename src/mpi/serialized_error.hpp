#pragma once

#include <exception>

#include "runnel/error.hpp"

namespace runnel::detail {

/// A failure as it travels between ranks.
struct SerializedError {
  static SerializedError of(const std::exception_ptr& failure);
  /// As another rank reports it.
  [[nodiscard]] Error from_rank(int rank) const;

  ErrorCode code = ErrorCode::task_failed;
  char message[1020] = "an unknown exception";
};

}  // namespace runnel::detail
