#include "schedule/work.hpp"

#include <utility>

namespace runnel::detail {

void Work::fail_with(const Failure& failure) {
  if (!std::exchange(failed, true)) withdraw_claims();
  if (is_wanted()) failure.note_harm();
  timeline_of(event)->fail(number_of(event), failure);
}

void Work::fail(const std::exception_ptr& cause) noexcept try {
  const auto code = is_in_users_code() ? std::optional(ErrorCode::task_failed) : std::nullopt;
  fail_with(Failure::make(label(), cause, code));
} catch (const std::bad_alloc&) {
  fail_with(Failure::out_of_heap());
}

bool Work::check_failure() {
  if (failed) return true;
  const Failure* failure =
      inherits_failure ? timeline_of(event)->failure(number_of(event) - 1) : nullptr;
  for (const Dependency& dependency : dependencies) {
    if (failure == nullptr) failure = dependency.failure();
  }
  if (failure != nullptr) fail_with(*failure);
  return failed;
}

}  // namespace runnel::detail
