#include "mpi/serialized_error.hpp"

#include <fmt/format.h>

#include <new>

namespace runnel::detail {

SerializedError SerializedError::of(const std::exception_ptr& failure) {
  SerializedError serialized;
  const auto note = [&](ErrorCode cause, const char* text) {
    serialized.code = cause;
    *fmt::format_to_n(serialized.message, sizeof serialized.message - 1, "{}", text).out = '\0';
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
    return serialized;
  }
  return serialized;
}

Error SerializedError::from_rank(int rank) const {
  return {code, fmt::format("rank {}: {}", rank, message)};
}

}  // namespace runnel::detail
