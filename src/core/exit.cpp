// What happens when the program exits: pending work is finished, and unheard failures are told.
#include <cxxabi.h>
#include <pthread.h>

#include <cstdio>
#include <cstdlib>

#include "core/process.hpp"
#include "core/waiting.hpp"

namespace runnel::detail {
namespace {

using namespace std::chrono_literals;

std::atomic<bool> exit_has_begun = false;

void say_what_exit_waits_for(Clock::duration waited) {
  const Event busy = survey_activity().busy;
  if (timeline_of(busy) == nullptr) return;
  Timeline& timeline = *timeline_of(busy);
  std::fprintf(stderr, "runnel: exit has waited %.0f s for %s on %s\n",
               std::chrono::duration<double>(waited).count(),
               timeline.status().running_label().c_str(),
               std::string(timeline.device().id()).c_str());
}

/// Statics are destroyed in the reverse order of their making, so a handler has to be newer than
/// all of them. exit() destroys its thread's thread-locals first, which is the moment to add one. A
/// thread that merely ends does the same, but then destroys its keys too, and takes the handler
/// away again.
struct ExitHook {
  ~ExitHook() {
    static const pthread_key_t key = [] {
      pthread_key_t made{};
      pthread_key_create(&made, [](void* hook) {
        is_ending = true;
        abi::__cxa_finalize(hook);
      });
      return made;
    }();
    if (is_forked_child()) return;
    pthread_setspecific(key, this);
    const auto handler = [](void*) {
      if (!is_ending) finish_runnable_work();
    };
    abi::__cxa_atexit(handler, nullptr, this);
  }

  static inline thread_local bool is_ending = false;
};

void report_failures(int status, void* /*unused*/) {
  // glibc lets a handler call exit() to change the status, and still flushes the streams.
  if (Failure::report_unseen() && status == 0) std::exit(EXIT_FAILURE);
}

/// The main thread may return from main() without ever having called Runnel itself.
[[gnu::constructor]] void at_load() { finish_work_if_this_thread_exits(); }

/// This runs after the program's own handlers, and the one that it adds after other libraries'.
[[gnu::destructor]] void at_unload() {
  if (process_state == ProcessState::running) on_exit(report_failures, nullptr);
}

}  // namespace

void finish_runnable_work() {
  exit_has_begun = true;
  // A loop whose body calls exit() will never end, and whoever runs it looks busy.
  if (process_state != ProcessState::running || this_thread_state().in_loop_body) return;
  const Clock::time_point start = Clock::now();
  Clock::duration patience = 3s;
  await_runnable_work(100us, [&] {
    if (const Clock::duration waited = Clock::now() - start; waited > patience) {
      patience *= 4;
      say_what_exit_waits_for(waited);
    }
    return false;
  });
}

bool is_exiting() { return exit_has_begun; }

void finish_work_before_exit_handlers() { std::atexit(finish_runnable_work); }

void finish_work_if_this_thread_exits() { thread_local const ExitHook hook; }

}  // namespace runnel::detail
