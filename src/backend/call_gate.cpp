#include "backend/call_gate.hpp"

#include "core/process.hpp"

namespace runnel::detail {
namespace {

constexpr std::chrono::microseconds gate_spin(100);
/// A held thread may own a lock, such as the loader's, that the one which shut the gate needs.
constexpr std::chrono::seconds longest_hold(5);

struct Caller {
  std::uint64_t period = 0;
  int depth = 0;
};

thread_local Caller this_caller;

}  // namespace

bool CallGate::try_enter() {
  Caller& caller = this_caller;
  const Guard guard(lock_);
  if (state_ == State::retired) return true;
  if (caller.period != period_) caller = {period_, 0};
  if (caller.depth == 0) {
    if (state_ == State::shut) return keeper_ == &caller;
    ++callers_;
  }
  ++caller.depth;
  return true;
}

void CallGate::enter() {
  if (state_ == State::retired || is_forked_child() || try_enter()) return;
  ++held_;
  for (Backoff backoff(gate_spin); !try_enter() && backoff.elapsed() < longest_hold;) {
    backoff.pause();
  }
  --held_;
}

void CallGate::leave() {
  Caller& caller = this_caller;
  if (caller.depth == 0 || --caller.depth > 0 || is_forked_child()) return;
  const Guard guard(lock_);
  if (caller.period == period_) --callers_;
}

bool CallGate::is_empty() {
  const Guard guard(lock_);
  return callers_ == 0;
}

bool CallGate::shut(Clock::duration patience) {
  {
    const Guard guard(lock_);
    state_ = State::shut;
    keeper_ = &this_caller;
  }
  for (Backoff backoff(gate_spin); !is_empty(); backoff.pause()) {
    if (backoff.elapsed() >= patience) return false;
  }
  return true;
}

void CallGate::await_held_threads() const {
  for (Backoff backoff(gate_spin); held_ > 0;) backoff.pause();
}

void CallGate::open() {
  state_ = State::open;
  await_held_threads();
}

void CallGate::retire() {
  {
    const Guard guard(lock_);
    state_ = State::retired;
    ++period_;
    callers_ = 0;
  }
  await_held_threads();
}

}  // namespace runnel::detail
