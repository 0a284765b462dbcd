// What happens when the program exits: pending work is finished, and unheard failures are told.
#include <cxxabi.h>
#include <pthread.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <thread>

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
    const Clock::duration waited = Clock::now() - start;
    microseconds_to_yield_to_exit =
        static_cast<int>(std::min<Clock::duration>(waited / 8, 1s) / 1us);
    if (waited > patience) {
      patience *= 4;
      say_what_exit_waits_for(waited);
    }
    return false;
  });
  microseconds_to_yield_to_exit = 0;
}

std::atomic<int> microseconds_to_yield_to_exit = 0;

void sleep_for_exit() {
  // What a running operation submits is part of the work that exit waits for.
  const ThreadState& thread = this_thread_state();
  if (timeline_of(thread.running) != nullptr || thread.observer != nullptr) return;
  std::this_thread::sleep_for(std::chrono::microseconds(microseconds_to_yield_to_exit));
}

bool is_exiting() { return exit_has_begun; }

void finish_work_before_exit_handlers() { std::atexit(finish_runnable_work); }

void finish_work_if_this_thread_exits() { thread_local const ExitHook hook; }

}  // namespace runnel::detail
