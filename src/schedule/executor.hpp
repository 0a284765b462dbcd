#pragma once

#include <cstdint>

#include "core/runnable.hpp"
#include "core/timeline.hpp"

namespace runnel::detail {

/// Something to run later. It only enqueues commands, and is posted at most once at a time.
class Timer : public Runnable {
 public:
  Clock::time_point due;  ///< The executor's.

 protected:
  ~Timer() = default;
};

/// The helper threads of one device's scheduler. Posting never runs the runnable, nor waits.
class Executor {
 public:
  virtual ~Executor() = default;

  /// The runnable may block, and may run the user's code.
  virtual void post_to_worker(Runnable& runnable) = 0;
  /// The runnable only enqueues commands.
  virtual void post_to_launch_thread(Runnable& runnable) = 0;
  /// Runs it on the launch thread after at least so long. Returns false if the system refuses that
  /// thread, which cannot happen once a call has returned true.
  virtual bool post_after(Clock::duration delay, Timer& timer) = 0;

  /// Says that the calling thread will feed the launch thread, which should then run near it.
  virtual void keep_launch_thread_near() {}
  /// Whether the launch thread would find a core that nothing else needs.
  [[nodiscard]] virtual bool has_spare_core() const { return false; }
  /// Whether it would take longer to wake the launch thread than to do some work without it.
  [[nodiscard]] virtual bool is_launch_thread_asleep() const { return false; }
  /// Called by a worker that has run all that it fetched from a busy timeline, up to `done`. Each
  /// fetch takes a cache line from the submitter, so the worker may pause to get more at a time.
  virtual void pause_before_fetch(const Timeline& /*timeline*/, std::uint64_t /*done*/) const {}
};

}  // namespace runnel::detail
