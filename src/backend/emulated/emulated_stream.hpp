#pragma once

#include <deque>
#include <random>

#include "backend/backend.hpp"
#include "core/locks.hpp"
#include "core/recycler.hpp"
#include "core/runnable.hpp"

namespace runnel::detail {

/// Runs its commands on the worker pool, after random delays that bring out a missing dependency.
class EmulatedStream final : public Stream, Runnable, Listener {
 public:
  EmulatedStream(Timeline& timeline, std::uint64_t seed)
      : timeline_(timeline), random_(seed * 2654435761U + 1) {}

  void wait(Event event) override;
  void enqueue(Command& command) override;

 private:
  struct Step {
    Command* command;  // Null for a wait.
    Event awaited;
  };

  void push(Step step);
  void run() noexcept override;
  void resume() noexcept override;
  void maybe_dawdle(unsigned one_in);

  Timeline& timeline_;
  SpinLock lock_;
  std::deque<Step, RecyclingAllocator<Step>> steps_ RUNNEL_GUARDED_BY(lock_);
  bool running_ RUNNEL_GUARDED_BY(lock_) = false;  // In the pool, or listening for an event.
  std::minstd_rand random_;
};

}  // namespace runnel::detail
