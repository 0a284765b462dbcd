#include "schedule/work.hpp"

namespace runnel::detail {

void Work::fail_with(const Failure& failure) {
  failed = true;
  has_own_preparation = false;
  memory.cancel();
  // A program that resets a GPU has given up its work there, and cannot know what was still held.
  const bool is_given_up = may_be_held && backend_of(timeline_of(event)->device()).was_reset();
  if (is_wanted() && !is_given_up) failure.note_harm();
  timeline_of(event)->failures().record(number_of(event), failure);
}

void Work::fail(const std::exception_ptr& cause) noexcept try {
  const auto code = is_in_users_code() ? std::optional(ErrorCode::task_failed) : std::nullopt;
  fail_with(Failure::make(label(), cause, code));
} catch (const std::bad_alloc&) {
  fail_with(Failure::out_of_heap());
}

}  // namespace runnel::detail
