#include "backend/emulated/emulated_stream.hpp"

#include <thread>
#include <utility>

#include "backend/emulated/faults.hpp"
#include "backend/host/execute.hpp"
#include "backend/host/worker_pool.hpp"

namespace runnel::detail {

void EmulatedStream::wait(Event event) {
  count_call("ordering streams");
  push({nullptr, event});
}

void EmulatedStream::enqueue(Command& command) {
  if (!command.is<NoOperation>()) count_call("enqueueing");
  push({&command, {}});
}

void EmulatedStream::push(Step step) {
  {
    const Guard guard(lock_);
    steps_.push_back(step);
    if (std::exchange(running_, true)) return;
  }
  resume();
}

void EmulatedStream::resume() noexcept { WorkerPool::instance().post(*this); }

void EmulatedStream::maybe_dawdle(unsigned one_in) {
  if (random_() % one_in != 0) return;
  std::this_thread::sleep_for(std::chrono::microseconds(random_() % 150));
}

void EmulatedStream::run() noexcept {
  // Races show mostly when a stream starts, so later delays can be rare.
  for (unsigned one_in = 4;; one_in = 64) {
    Step step{};
    {
      const Guard guard(lock_);
      if (steps_.empty()) {
        running_ = false;
        return;
      }
      step = steps_.front();
      steps_.pop_front();
    }
    if (step.command != nullptr) {
      maybe_dawdle(one_in);
      execute(*step.command);
      continue;
    }
    timeline_.status().set_stall(Stall::running, {timeline_.completed() + 1, step.awaited});
    if (timeline_of(step.awaited)->listen(Stage::done, number_of(step.awaited), *this)) return;
  }
}

}  // namespace runnel::detail
