#include "core/process.hpp"

#include <pthread.h>

#include <cstdlib>
#include <string>
#include <system_error>
#include <thread>
#include <utility>

#include "core/cores.hpp"
#include "core/errors.hpp"
#include "core/known_settings.hpp"
#include "core/waiting.hpp"
#include "runnel/version.hpp"

namespace runnel::detail {
namespace {

void finish_runnable_work() {
  // A loop whose body calls exit() will never end, and whoever runs it looks busy.
  if (is_forked_child() || this_thread_state().in_loop_body) return;
  await_runnable_work(std::chrono::microseconds(100));
  Failure::report_unseen();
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
    pthread_atfork(nullptr, nullptr, [] { process_state = ProcessState::forked; });
    finish_work_before_exit_handlers();
    process_state = ProcessState::running;
    return true;
  }();
}

void finish_work_before_exit_handlers() { std::atexit(finish_runnable_work); }

void start_helper_thread(const char* name, std::function<void()> run) {
  try {
    std::thread([name, run = std::move(run)] {
      pthread_setname_np(pthread_self(), name);
      pthread_setaffinity_np(pthread_self(), sizeof(cpu_set_t), &permitted_cpus());
      run();
    }).detach();
  } catch (const std::system_error& error) {
    throw std::system_error(error.code(), std::string("cannot start the thread ") + name +
                                              "; raise the limit on threads (ulimit -u, pids.max)");
  }
}

}  // namespace runnel::detail

std::string_view runnel::version() { return RUNNEL_VERSION; }
