#include "core/process.hpp"

#include <pthread.h>

#include <memory>
#include <string>
#include <system_error>
#include <utility>

#include "core/cores.hpp"
#include "core/errors.hpp"
#include "core/float_mode.hpp"
#include "core/known_settings.hpp"
#include "core/recycler.hpp"
#include "core/signals.hpp"
#include "runnel/version.hpp"

namespace runnel::detail {
namespace {

/// Of the thread that used Runnel first. A helper may be started by any other, even from a body.
struct FirstThread {
  FirstThread() { pthread_sigmask(SIG_BLOCK, nullptr, &blocked); }

  FloatMode float_mode;
  sigset_t blocked{};
};

const FirstThread& first_thread() {
  static const FirstThread first;
  return first;
}

thread_local bool is_helper_thread = false;

void enter_forked_child() {
  process_state = ProcessState::forked;
  // A program that a task starts must still be able to take signals.
  if (is_helper_thread) pthread_sigmask(SIG_SETMASK, &first_thread().blocked, nullptr);
}

struct HelperStart {
  const char* name;
  std::function<void()> run;
};

HelperStart take_over(HelperStart* start) {
  HelperStart taken = std::move(*start);
  std::destroy_at(start);
  give_block(start, sizeof(HelperStart));
  return taken;
}

void* run_helper(void* argument) {
  const HelperStart start = take_over(static_cast<HelperStart*>(argument));
  is_helper_thread = true;
  first_thread().float_mode.apply();
  pthread_setname_np(pthread_self(), start.name);
  pthread_setaffinity_np(pthread_self(), sizeof(cpu_set_t), &permitted_cpus());
  start.run();
  return nullptr;
}

}  // namespace

std::atomic<ProcessState> process_state = ProcessState::untouched;

void enter_runtime_slowly() {
  if (is_forked_child()) {
    throw_error(ErrorCode::invalid_state,
                "this process was forked after its parent had used Runnel, and has none of its "
                "threads or devices; fork before the first use, or call exec");
  }
  [[maybe_unused]] static const bool started = [] {
    check_settings();
    permitted_cpus();
    first_thread();
    pthread_atfork(nullptr, nullptr, enter_forked_child);
    finish_work_before_exit_handlers();
    process_state = ProcessState::running;
    return true;
  }();
}

// Helpers start from calls that cannot throw, and std::thread would need the heap.
void start_helper_thread(const char* name, std::function<void()> run) {
  auto* start =
      new (take_block_without_fail(sizeof(HelperStart))) HelperStart{name, std::move(run)};
  const SignalsBlocked blocked;
  pthread_t thread{};
  const int error = pthread_create(&thread, nullptr, run_helper, start);
  if (error == 0) {
    pthread_detach(thread);
    return;
  }
  take_over(start);
  throw std::system_error(error, std::generic_category(),
                          std::string("cannot start the thread ") + name +
                              "; raise the limit on threads (ulimit -u, pids.max)");
}

}  // namespace runnel::detail

std::string_view runnel::version() { return RUNNEL_VERSION; }
