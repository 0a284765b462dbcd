// Helpers for calling MPI: checking a status, testing requests and splitting long messages.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>

#include "runnel/error.hpp"

namespace runnel::detail {

/// Throws `task_failed`, with MPI's own words, unless the call succeeded.
inline void check_mpi(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(status, text, &length);
  throw Error(ErrorCode::task_failed, std::string(call) + " failed: " + std::string(text, length));
}

/// Whether all the requests have ended.
inline bool have_ended(std::span<MPI_Request> requests) {
  return std::ranges::all_of(requests, [](MPI_Request& request) {
    int done = 0;
    check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE), "MPI_Test");
    return done != 0;
  });
}

/// MPI counts in an int, so longer messages go in parts of this size.
constexpr std::size_t longest_part = std::size_t{1} << 30;

/// Calls visit(offset, count) for each part of a message.
template <class Visit>
void for_each_part(std::size_t bytes, const Visit& visit) {
  for (std::size_t at = 0; at < bytes; at += longest_part) {
    visit(at, static_cast<int>(std::min(longest_part, bytes - at)));
  }
}

}  // namespace runnel::detail
