#pragma once

#include <deque>
#include <random>

#include "backend/backend.hpp"
#include "core/runnable.hpp"
#include "core/recycler.hpp"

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
  SpinLock lock_;  // Guards steps_ and running_.
  std::deque<Step, RecyclingAllocator<Step>> steps_;
  bool running_ = false;  // In the pool, or listening for an event.
  std::minstd_rand random_;
};

}  // namespace runnel::detail
