// How the command ends when something goes wrong.
#pragma once

#include <exception>
#include <string>
#include <string_view>

namespace runnel::command {

enum Status { done = 0, failed = 1, bad_input = 2 };

struct Failure {
  Status status;
  std::string cause;
};

/// The exit status and the message for an exception, which must not be null.
Failure describe(const std::exception_ptr& exception);

/// Writes one line to standard error.
void complain(std::string_view cause);

/// The runtime starts threads and allocates in places that an exception cannot leave, and calls
/// std::terminate if the system refuses. After this call that is a failure like any other: the
/// process gives the cause, removes its temporary files, and exits with status 1.
void report_fatal_exceptions();

}  // namespace runnel::command
