// A timeline with its stream and the work that is not on that stream yet.
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "backend/host/runnable.hpp"
#include "core/counters.hpp"
#include "memory/shortage.hpp"
#include "schedule/work.hpp"

namespace runnel::detail {

class Lane;
class LaneSet;

/// Work that has its number. Once no lock is held, the submitter must dispatch it.
struct Placement {
  Lane* lane;
  Event event;
  bool drives;  ///< The lane was idle, and is now the submitter's to drive.
};

/// Releases work in order. At any time a lane with work has one driver: the submitting thread,
/// which is the fast path, or a launch thread, a worker, a Replay, or the event that it is parked
/// behind. No lock is held while it calls a device or a body. Lanes are reused and never destroyed.
class Lane final : public Timeline, public Runnable, Listener {
 public:
  enum class Driver {
    caller,    ///< A submitting thread, which must not wait.
    borrower,  ///< A submitting thread that waits, since the stream is its own.
    launcher,
    worker,
  };

  Lane(Device device, StreamOptions options);

  /// Readies an idle lane for a new user. In order, it passes a failure on to all later work.
  void reset(bool in_order, bool counted);
  [[nodiscard]] bool is_idle() { return poll_done(submitted()); }
  [[nodiscard]] StreamOptions options() const { return options_; }
  [[nodiscard]] Stream& stream() const { return *stream_; }
  [[nodiscard]] bool is_short_of_memory() const { return short_of_memory_; }
  [[nodiscard]] bool runs_on_cpu() const { return runs_on_cpu_; }

  /// Fetches what place() and resume() will write.
  void prefetch() const {
    prefetch_to_write<2>(&lock_);
    prefetch_to_write(&next_runnable);
    prefetch_count();
  }
  /// Takes the work over. Another driver may finish and destroy it at any time from then on.
  Placement place(std::unique_ptr<Work> work);
  /// For the lane's driver: releases work until none is left or the lane is handed on. `own` is the
  /// number that a calling thread has just submitted.
  void drive(Driver driver, std::uint64_t own = 0) noexcept;
  /// For the lane's driver: hands the lane to the helper thread that suits its next work.
  void resume() noexcept override;

  /// Waits, if there is much runnable work before `number`, for some of it to drain.
  void limit_backlog(std::uint64_t number) {
    if (number % 256 == 0) pause_for_backlog(number);
  }
  /// Gives a launch thread a moment to finish, so that the next submitter can drive.
  void let_drain();

  /// The number of the last watched work, or zero.
  std::uint64_t last_watched();
  /// The end of the work so far, if that would hand on only failures not yet taken.
  std::optional<Event> mark();
  /// The first failure up to `number` that has not been taken, after which later work runs again.
  const Failure* take_failure(std::uint64_t number);

  // For a driver that holds work back.

  /// The next work, if any. Unlike in drive(), the caller stays the driver when there is none.
  Work* peek();
  void pop() { taken_ = taken_->next; }
  /// Whether the stream can wait for this timeline's released work without the host.
  [[nodiscard]] bool can_wait_for(const Timeline& other) const {
    return other.device() == device() && !is_host(device());
  }
  /// Whether the stream's next work would follow the event without a further wait.
  [[nodiscard]] bool is_ordered_after(Event event) const;
  void wait_on_stream(Event event);
  /// Puts work whose dependencies are met on the stream, or in its place nothing if it fails.
  void send(Work& work) noexcept;

  /// What the LaneSet that has this lane knows of it, under that set's lock.
  struct Membership {
    std::atomic<const LaneSet*> set = nullptr;
    std::uint64_t last_that_may_park = 0, harvested = 0;
    bool spare = false;
  } membership;

 private:
  void run() noexcept override { drive(Driver::worker); }
  Work* next_or_yield();
  void let_gather(std::uint64_t done) const;
  bool meet_dependencies(Work& work, Driver driver);
  bool reach(Work& work, Stage stage, Event event, Driver driver);
  bool prepare(Work& work, bool may_block);
  void retire(Work& sent, bool still_drives);
  void count_as_parked(const Work& work);
  void pause_for_backlog(std::uint64_t number);

  const StreamOptions options_;
  const bool runs_on_cpu_;
  const std::unique_ptr<Stream> stream_;

  alignas(cache_line) SpinLock lock_;  // Guards this group, and advance().
  bool driven_ = false;
  bool counted_ = false;
  Work* first_ = nullptr;
  Work* last_ = nullptr;
  Work* trailing_ = nullptr;       // The first of that list with no work ahead yet.
  std::uint64_t forgiven_ = 0;     // No failure is inherited from this number or an earlier one.
  std::uint64_t last_parked_ = 0;  // Until this number is released, new work is parked too.
  std::uint64_t last_watched_ = 0;
  Counters::Tally launches_;
  std::uint64_t reported_ = 0;
  const Failure* last_taken_ = nullptr;
  std::atomic<std::uint64_t> stalled_at_ = never;  // The progress at which a pause last gave up.

  // The driver's.
  alignas(cache_line) Work* taken_ = nullptr;
  std::optional<Shortage> shortage_;
  std::atomic<bool> short_of_memory_ = false;  // The same, for any thread to read.
  std::array<Event, 8> waited_;  // The stream's last wait for each timeline, newest first.
  unsigned redundant_waits_ = 0;
};

}  // namespace runnel::detail
