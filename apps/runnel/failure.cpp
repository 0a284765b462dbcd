#include "failure.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <new>
#include <optional>
#include <system_error>

#include "bad_input.hpp"
#include "output/report.hpp"
#include "output/temporary.hpp"

namespace runnel::command {
namespace {

/// pthread_create gives the same error for too many threads and for no room for a stack. Mapping a
/// stack tells the two apart.
std::optional<std::string> why_no_stack() {
  pthread_attr_t defaults;
  if (pthread_attr_init(&defaults) != 0) return std::nullopt;
  std::size_t bytes = 0;
  pthread_attr_getstacksize(&defaults, &bytes);
  pthread_attr_destroy(&defaults);
  void* const stack =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED) {
    return fmt::format(
        "cannot start a thread: there is no memory for its stack of {} KiB; raise the limit on "
        "memory (ulimit -v, ulimit -d) or lower the size of a stack (ulimit -s)",
        bytes >> 10);
  }
  munmap(stack, bytes);
  return std::nullopt;
}

[[noreturn]] void end_with_cause() {
  const std::exception_ptr exception = std::current_exception();
  if (!exception) std::abort();
  // Never unlocked, so that only one line is written if several threads fail at once.
  static std::mutex ending;
  ending.lock();
  Temporary::remove_all();
  try {
    complain(describe(exception).cause);
  } catch (const std::bad_alloc&) {
    std::fputs("runnel: out of memory\n", stderr);
  }
  // Exit handlers would wait for work that no thread will run.
  std::_Exit(failed);
}

}  // namespace

Failure describe(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const BadInput& error) {
    return {bad_input, error.what()};
  } catch (const std::bad_alloc&) {
    return {failed, "out of memory"};
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::resource_unavailable_try_again) return {failed, error.what()};
    return {failed, why_no_stack().value_or(error.what())};
  } catch (const std::exception& error) {
    return {failed, error.what()};
  } catch (...) {
    return {failed, "an unknown exception"};
  }
}

void complain(std::string_view cause) {
  std::fputs(fmt::format("runnel: {}\n", on_one_line(cause)).c_str(), stderr);
}

void report_fatal_exceptions() { std::set_terminate(end_with_cause); }

}  // namespace runnel::command
