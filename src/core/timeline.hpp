// A sequence of operations that finish in order. An Event is a number on one.
#pragma once

#include <atomic>
#include <cstdint>

#include "core/failure_ledger.hpp"
#include "core/internal.hpp"
#include "core/obstacles.hpp"
#include "core/progress.hpp"
#include "core/timeline_status.hpp"

namespace runnel::detail {

/// A device whose progress is not known until someone asks.
class ProgressSource {
 public:
  /// Completes whatever has finished, looking at least as far as `number`. Never blocks.
  virtual void poll(std::uint64_t number) noexcept = 0;
  /// Has a helper thread poll for as long as the timeline has listeners.
  virtual void poll_while_awaited() = 0;

 protected:
  ~ProgressSource() = default;
};

/// Holds work that is ready to be released, in order to release it together with later work.
class Gatherer {
 public:
  /// Releases all of it. This may run the destructors of bodies, so call it with no lock held.
  virtual void flush() noexcept = 0;

 protected:
  ~Gatherer() = default;
};

/// Never destroyed, and its numbers only grow, which is why events need no owner. All members are
/// safe to call from any thread, apart from advance(). The status is a base so that what a worker
/// writes for each operation shares a cache line with the progress.
class Timeline : TimelineStatus, public Progress {
 public:
  /// With `manual`, its numbers are completed by a call, not by work; see manual_event.hpp.
  explicit Timeline(Device device, bool manual = false) : device_(device), manual_(manual) {}
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;

  /// Adds it to the list of all timelines, once nothing can undo its making.
  void publish();
  static Timeline* newest();
  static std::size_t count();
  [[nodiscard]] Timeline* older() const { return older_; }

  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] bool is_manual() const { return manual_; }
  [[nodiscard]] ProgressSource* source() const { return source_.load(std::memory_order_acquire); }
  void set_source(ProgressSource& source) { source_ = &source; }

  /// Gives the next number. Only one thread at a time may call it.
  std::uint64_t advance() {
    const std::uint64_t number = submitted() + 1;
    submitted_.store(number, std::memory_order_release);
    return number;
  }
  [[nodiscard]] std::uint64_t submitted() const {
    return submitted_.load(std::memory_order_acquire);
  }
  void prefetch_count() const { prefetch_to_write(&submitted_); }
  Event at(std::uint64_t number) { return Internal::event(*this, number); }

  /// Whether the number is done, asking the device if that is not known yet.
  bool poll_done(std::uint64_t number);
  /// Returns false, and never calls the listener, if the number is there already.
  bool listen(Stage stage, std::uint64_t number, Listener& listener);

  /// Says that someone needs `number`, and flushes the gatherer that may have it.
  void demand(std::uint64_t number);
  [[nodiscard]] std::uint64_t demanded() const { return demanded_; }
  /// A gatherer sets itself and then checks demanded(), so that no demand is missed.
  void set_gatherer(Gatherer* gatherer) { gatherer_ = gatherer; }
  [[nodiscard]] Gatherer* gatherer() const { return gatherer_; }
  void set_last_gathered(std::uint64_t number) {
    last_gathered_.store(number, std::memory_order_release);
  }
  [[nodiscard]] std::uint64_t last_gathered() const {
    return last_gathered_.load(std::memory_order_acquire);
  }
  /// Whether that gatherer, which may be null, has the number or has released it.
  [[nodiscard]] bool is_gathered_by(const Gatherer* by, std::uint64_t number) const {
    // In the other order, another gatherer could take over and get the number between the two.
    return by != nullptr && number <= last_gathered() && gatherer() == by;
  }

  FailureLedger& failures() { return failures_; }
  Obstacles& obstacles() { return obstacles_; }
  TimelineStatus& status() { return *this; }
  [[nodiscard]] std::optional<Stall> stall(std::uint64_t number) const {
    return TimelineStatus::stall(number, completed());
  }

 private:
  // Seldom written.
  alignas(cache_line) const Device device_;
  const bool manual_;
  Timeline* older_ = nullptr;
  std::atomic<ProgressSource*> source_ = nullptr;
  std::atomic<Gatherer*> gatherer_ = nullptr;
  std::atomic<std::uint64_t> demanded_ = 0;
  FailureLedger failures_;
  Obstacles obstacles_;

  // The submitter writes these.
  alignas(cache_line) std::atomic<std::uint64_t> submitted_ = 0;
  std::atomic<std::uint64_t> last_gathered_ = 0;
};

/// From what is known already, without asking a device.
inline bool has_reached(Stage stage, Event event) {
  const Timeline* timeline = timeline_of(event);
  return timeline == nullptr || timeline->has_reached(stage, number_of(event));
}

/// Asks the device too, but does not flush gathered work.
inline bool poll_done(Event event) {
  return timeline_of(event) == nullptr || timeline_of(event)->poll_done(number_of(event));
}

inline const Failure* failure_of(Event event) {
  Timeline* timeline = timeline_of(event);
  return timeline == nullptr ? nullptr : timeline->failures().of(number_of(event));
}

/// The operation before this one on its timeline, which must not be null.
inline Event predecessor_of(Event event) { return timeline_of(event)->at(number_of(event) - 1); }

}  // namespace runnel::detail
