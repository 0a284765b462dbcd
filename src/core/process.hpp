// Living in someone else's process: first use, fork, exit and helper threads.
#pragma once

#include <atomic>
#include <functional>

namespace runnel::detail {

enum class ProcessState { untouched, running, forked };
extern std::atomic<ProcessState> process_state;

void enter_runtime_slowly();

/// Called before anything that needs threads or a device. The first call arranges for work to be
/// finished at exit. Throws `invalid_state` in a child that was forked after that, and
/// `invalid_argument` while a setting is invalid.
inline void enter_runtime() {
  if (process_state.load(std::memory_order_acquire) != ProcessState::running) {
    enter_runtime_slowly();
  }
}

/// In such a child, destructors leave everything as it is: a lock may be held for ever.
inline bool is_forked_child() {
  return process_state.load(std::memory_order_relaxed) == ProcessState::forked;
}

/// Whether exit() has begun to finish the pending work.
bool is_exiting();

/// Set while exit() wants the program's other threads to pause; see ExitPauses.
extern std::atomic<bool> exit_wants_a_pause;
void pause_for_exit();
/// Called before submitting.
inline void yield_to_exit() {
  if (exit_wants_a_pause.load(std::memory_order_relaxed)) pause_for_exit();
}

/// Finishes pending work ahead of every exit handler registered so far. Called when a library that
/// the work needs may just have registered its own teardown.
void finish_work_before_exit_handlers();

/// If this thread ever calls exit(), pending work is finished ahead of every exit handler and every
/// static's destructor. Called once on each thread that submits or runs work.
void finish_work_if_this_thread_exits();

/// Starts a detached thread that may run on all the process's cores, and takes no signals. It ends
/// with the process.
void start_helper_thread(const char* name, std::function<void()> run);

}  // namespace runnel::detail
