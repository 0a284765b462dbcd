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

const Failure& Failure::enlist() {
  older_ = newest_failure.load();
  while (!newest_failure.compare_exchange_weak(older_, this)) {
  }
  return *this;
}

const Failure& Failure::make(std::string_view operation, const std::exception_ptr& cause,
                             std::optional<ErrorCode> code) noexcept try {
  const auto [own_code, message] = words_of(cause);
  std::string whole = fmt::format("{} failed: {}", operation, message);
  return (new Failure(code.value_or(own_code), std::move(whole), cause))->enlist();
} catch (const std::bad_alloc&) {
  return out_of_heap();
}

const Failure& Failure::out_of_heap() noexcept {
  alignas(Failure) static std::byte room[sizeof(Failure)];
  // The message is short enough for a string to hold without the heap.
  static const Failure& failure = (new (room) Failure(ErrorCode::out_of_memory, "heap exhausted",
                                                      std::make_exception_ptr(std::bad_alloc())))
                                      ->enlist();
  return failure;
}

const Failure& Failure::of_dropped_event(bool by_exit) noexcept try {
  const Error cause(ErrorCode::invalid_state, "it was destroyed before it was triggered");
  std::string message = fmt::format("a user event failed: {}", cause.what());
  auto* failure =
      new Failure(ErrorCode::task_failed, std::move(message), std::make_exception_ptr(cause));
  failure->is_cancellation_ = true;
  failure->seen_ = by_exit;
  return failure->enlist();
} catch (const std::bad_alloc&) {
  return out_of_heap();
}

void Failure::raise() const {
  seen_ = true;
  try {
    std::rethrow_exception(cause_);
  } catch (...) {
    std::throw_with_nested(Error(code_, message_));
  }
}

bool Failure::report_unseen() {
  constexpr int most_lines = 10;
  int unseen = 0;
  bool fails = false;
  for (const Failure* failure = newest_failure; failure != nullptr; failure = failure->older_) {
    if (!failure->harmful_ || failure->seen_.exchange(true)) continue;
    fails |= !failure->is_cancellation_;
    if (++unseen > most_lines) continue;
    std::fprintf(stderr, "runnel: nobody waited to hear that %s\n", failure->message_.c_str());
  }
  if (unseen > most_lines) std::fprintf(stderr, "runnel: and %d more\n", unseen - most_lines);
  return fails;
}

}  // namespace runnel::detail
