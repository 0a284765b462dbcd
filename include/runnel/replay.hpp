#pragma once

#include <memory>

#include "runnel/config.hpp"

namespace runnel {

namespace detail {
struct ReplayState;
}

/// Speeds up a loop body that submits much the same work each time, to any queues, by sending its
/// kernels out as a graph. The step always runs, and the result is that of running it without a
/// Replay: arguments may change, and a step that differs is submitted normally.
///
/// The step's work need not start until the step is left, or until some thread waits for it, polls
/// it, opens its data or submits what cannot go in a graph.
class RUNNEL_API Replay {
 public:
  Replay();
  Replay(Replay&& other) noexcept;
  Replay& operator=(Replay&& other) noexcept;
  ~Replay();

  template <class Step>
  void operator()(Step&& step) {
    const Recording recording(*this);
    step();
  }

 private:
  class Recording {
   public:
    explicit Recording(Replay& replay);
    Recording(const Recording&) = delete;
    Recording& operator=(const Recording&) = delete;
    ~Recording();

   private:
    detail::ReplayState* state_ = nullptr;  // Null if the step simply runs.
  };

  std::unique_ptr<detail::ReplayState> state_;
};

}  // namespace runnel
