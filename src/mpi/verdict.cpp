#include "mpi/verdict.hpp"

#include <fmt/format.h>

#include <new>

namespace runnel::detail {

Verdict Verdict::of(const std::exception_ptr& failure) {
  Verdict verdict;
  const auto note = [&](ErrorCode cause, const char* text) {
    verdict.code = cause;
    *fmt::format_to_n(verdict.message, sizeof verdict.message - 1, "{}", text).out = '\0';
  };
  try {
    std::rethrow_exception(failure);
  } catch (const Error& error) {
    note(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    note(ErrorCode::out_of_memory, "out of host memory");
  } catch (const std::exception& error) {
    note(ErrorCode::task_failed, error.what());
  } catch (...) {
    return verdict;
  }
  return verdict;
}

Error Verdict::from_rank(int rank) const {
  return {code, fmt::format("rank {}: {}", rank, message)};
}

}  // namespace runnel::detail
