#pragma once

#include <stdexcept>
#include <string>

#include "runnel/config.hpp"

namespace runnel {

enum class ErrorCode {
  invalid_argument,
  invalid_state,
  unsupported,
  out_of_memory,
  device_lost,
  task_failed,
};

/// A wrong call throws this at once and changes nothing. When submitted work fails, whoever waits
/// for it or for its dependents gets this, with the name and message of the operation at the root
/// and that operation's own exception nested.
class RUNNEL_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message);
  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace runnel
