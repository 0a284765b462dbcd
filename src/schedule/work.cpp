#include "schedule/work.hpp"

namespace runnel::detail {

void Work::fail_with(const Failure& failure) {
  failed = true;
  has_own_preparation = false;
  memory.cancel();
  if (is_wanted()) failure.note_harm();
  timeline_of(event)->failures().record(number_of(event), failure);
}

void Work::fail(const std::exception_ptr& cause) noexcept try {
  const auto code = is_in_users_code() ? std::optional(ErrorCode::task_failed) : std::nullopt;
  fail_with(Failure::make(label(), cause, code));
} catch (const std::bad_alloc&) {
  fail_with(Failure::out_of_heap());
}

}  // namespace runnel::detail
