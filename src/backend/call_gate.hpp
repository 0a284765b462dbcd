#pragma once

#include <atomic>
#include <cstdint>

#include "core/sync.hpp"

namespace runnel::detail {

/// Holds threads back at the start of their calls, so that something can be changed between calls.
/// It counts no calls until it is first shut or opened. A thread's depth is a thread-local, so a
/// thread may use only one gate at a time.
class CallGate {
 public:
  /// Waits while another thread has the gate shut. Calls may nest.
  void enter();
  /// Does nothing on a thread that has not entered.
  void leave();

  // One thread at a time calls the rest.

  /// Waits for the calls under way, and returns whether they all ended. It waits only so long,
  /// since one of them may be blocked by work that a held thread has yet to submit.
  [[nodiscard]] bool shut(Clock::duration patience);
  /// Waits for every held thread to enter, or one that slept would find it shut again.
  void open();
  /// Lets every held thread go, and then notes nothing. Calls under way need not leave.
  void retire();

 private:
  enum class State { retired, open, shut };

  bool try_enter();
  bool is_empty();
  void await_held_threads() const;

  std::atomic<State> state_ = State::retired;
  std::atomic<int> held_ = 0;
  SpinLock lock_;  // Also held to shut or retire the gate.
  const void* keeper_ RUNNEL_GUARDED_BY(lock_) = nullptr;
  std::uint64_t period_ RUNNEL_GUARDED_BY(lock_) = 1;  // Each retirement begins a new one.
  int callers_ RUNNEL_GUARDED_BY(lock_) = 0;           // The threads in a call of this period.
};

}  // namespace runnel::detail
