#include "core/failure.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <new>
#include <utility>

namespace runnel::detail {
namespace {

std::atomic<const Failure*> newest_failure = nullptr;

std::pair<ErrorCode, std::string> words_of(const std::exception_ptr& cause) {
  try {
    std::rethrow_exception(cause);
  } catch (const Error& error) {
    return {error.code(), error.what()};
  } catch (const std::bad_alloc& error) {
    return {ErrorCode::out_of_memory, error.what()};
  } catch (const std::exception& error) {
    return {ErrorCode::task_failed, error.what()};
  } catch (...) {
    return {ErrorCode::task_failed, "an exception that is not a std::exception"};
  }
}

}  // namespace

Failure::Failure(ErrorCode code, std::string message, std::exception_ptr cause)
    : code_(code), message_(std::move(message)) {
  cause_ = std::move(cause);
}

const Failure& Failure::make(std::string_view operation, const std::exception_ptr& cause,
                             std::optional<ErrorCode> code) {
  const auto [own_code, message] = words_of(cause);
  auto* failure =
      new Failure(code.value_or(own_code), fmt::format("{} failed: {}", operation, message), cause);
  failure->older_ = newest_failure.load();
  while (!newest_failure.compare_exchange_weak(failure->older_, failure)) {
  }
  return *failure;
}

void Failure::raise() const {
  seen_ = true;
  try {
    std::rethrow_exception(cause_);
  } catch (...) {
    std::throw_with_nested(Error(code_, message_));
  }
}

void Failure::report_unseen() {
  constexpr int most_lines = 10;
  int unseen = 0;
  for (const Failure* failure = newest_failure; failure != nullptr; failure = failure->older_) {
    if (!failure->harmful_ || failure->seen_.exchange(true) || ++unseen > most_lines) continue;
    std::fprintf(stderr, "runnel: nobody waited to hear that %s\n", failure->message_.c_str());
  }
  if (unseen > most_lines) std::fprintf(stderr, "runnel: and %d more\n", unseen - most_lines);
}

}  // namespace runnel::detail
