#pragma once

#include <atomic>
#include <exception>
#include <optional>
#include <string>
#include <string_view>

#include "runnel/error.hpp"

namespace runnel::detail {

/// Why an operation failed. All its dependents share this object, which is never destroyed.
class Failure {
 public:
  /// Without a `code`, a cause that is an Error gives its own, and any other `task_failed`.
  static const Failure& make(std::string_view operation, const std::exception_ptr& cause,
                             std::optional<ErrorCode> code = std::nullopt) noexcept;
  /// Takes the place of any failure that there is no heap to describe.
  static const Failure& out_of_heap() noexcept;
  /// Dropping a user event is a way to cancel work, so this one leaves the exit status alone. It is
  /// not printed either if exit() itself destroyed the event.
  static const Failure& of_dropped_event(bool by_exit) noexcept;

  /// What raise() would throw. Unlike that, it leaves the failure to be reported.
  [[nodiscard]] Error error() const { return {code_, message_}; }
  /// Throws an Error with the cause nested.
  [[noreturn]] void raise() const;
  /// Notes that submitted work was lost to it, so that it must not pass in silence.
  void note_harm() const { harmful_ = true; }

  [[nodiscard]] bool was_seen() const { return seen_; }
  [[nodiscard]] const std::string& message() const { return message_; }

  /// Prints each harmful failure that was never raised, once. Returns whether any of them should
  /// fail the program.
  static bool report_unseen();

 private:
  Failure(ErrorCode code, std::string message, std::exception_ptr cause);

  const Failure& enlist();

  ErrorCode code_;
  std::string message_;
  std::exception_ptr cause_;
  mutable std::atomic<bool> harmful_ = false, seen_ = false;  // Seen is raised or printed.
  bool is_cancellation_ = false;
  const Failure* older_ = nullptr;
};

}  // namespace runnel::detail
