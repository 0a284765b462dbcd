// What happens when the program exits: pending work is finished, and unheard failures are told.
#include <cxxabi.h>
#include <pthread.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "core/process.hpp"
#include "core/recycler.hpp"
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

/// The wait at exit ends when no work is left, which a thread that goes on submitting would put off
/// for ever. Stopping that thread for good might deadlock, since a task may be waiting for it. So
/// each time that all the work of an earlier moment has ended and more has come, such threads
/// pause, for longer than that work took.
class ExitPauses {
 public:
  void update() {
    const Clock::time_point now = Clock::now();
    if (now < pause_ends_) return;
    exit_wants_a_pause = false;
    const auto is_over = [](Event last) {
      return has_reached(Stage::done, last) || root_of(last).needs_program();
    };
    if (!std::ranges::all_of(earlier_work_, is_over)) return;
    if (!earlier_work_.empty()) {
      pause_ += 2 * (now - pause_ends_) + 1ms;
      exit_wants_a_pause = true;
    }
    pause_ends_ = now + pause_;
    earlier_work_.clear();
    for (Timeline* one = Timeline::newest(); one != nullptr; one = one->older()) {
      const std::uint64_t last = one->submitted();
      if (!one->is_manual() && last > one->completed()) earlier_work_.push_back(one->at(last));
    }
  }

 private:
  RecycledVector<Event> earlier_work_;
  Clock::duration pause_{};
  Clock::time_point pause_ends_;
};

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
  ExitPauses pauses;
  await_runnable_work(100us, [&] {
    const Clock::duration waited = Clock::now() - start;
    pauses.update();
    if (waited > patience) {
      patience *= 4;
      say_what_exit_waits_for(waited);
    }
    return false;
  });
  exit_wants_a_pause = false;
}

std::atomic<bool> exit_wants_a_pause = false;

void pause_for_exit() {
  // What a running operation submits is part of the work that exit waits for.
  const ThreadState& thread = this_thread_state();
  if (timeline_of(thread.running) != nullptr || thread.observer != nullptr) return;
  while (exit_wants_a_pause) std::this_thread::sleep_for(100us);
}

bool is_exiting() { return exit_has_begun; }

void finish_work_before_exit_handlers() { std::atexit(finish_runnable_work); }

void finish_work_if_this_thread_exits() { thread_local const ExitHook hook; }

}  // namespace runnel::detail
