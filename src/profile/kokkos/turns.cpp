#include "profile/kokkos/turns.hpp"

#include <utility>

namespace runnel::detail::kokkos {

bool Turns::take(Clock::duration patience) {
  for (Backoff backoff(std::chrono::microseconds(100));; backoff.pause()) {
    const Guard guard(mutex_);
    if (!std::exchange(taken_, true)) return true;
    if (closed_ || backoff.elapsed() >= patience) return false;
  }
}

void Turns::give_up() {
  while (true) {
    std::vector<Call> calls;
    {
      const Guard guard(mutex_);
      calls.swap(left_);
      taken_ = !calls.empty();
    }
    if (calls.empty()) return;
    for (const Call& call : calls) call();
  }
}

void Turns::post(Call call) {
  {
    const Guard guard(mutex_);
    if (closed_) return;
    left_.push_back(std::move(call));
    if (std::exchange(taken_, true)) return;
  }
  give_up();
}

void Turns::close() {
  const Guard guard(mutex_);
  closed_ = true;
  left_.clear();
}

}  // namespace runnel::detail::kokkos
