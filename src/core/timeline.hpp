// A counter of operations that finish in order. An Event is a number on one.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "core/failure.hpp"
#include "core/internal.hpp"
#include "core/recycler.hpp"
#include "core/sync.hpp"

namespace runnel::detail {

enum class Stage {
  released,  ///< On a device's stream, so that other streams there can wait for it; or done.
  done,
};

class Listener {
 public:
  /// Called once, on whichever thread saw the progress. It must only hand work on.
  virtual void resume() noexcept = 0;

 protected:
  ~Listener() = default;
};

/// A device whose progress is not known until someone asks.
class ProgressSource {
 public:
  /// Completes whatever has finished, looking at least as far as `number`. Never blocks.
  virtual void poll(std::uint64_t number) noexcept = 0;
  /// Has someone poll for as long as the timeline has listeners.
  virtual void watch() = 0;

 protected:
  ~ProgressSource() = default;
};

/// Something that holds runnable work back, in the hope of sending it out together.
class Withholder {
 public:
  virtual void let_go() noexcept = 0;

 protected:
  ~Withholder() = default;
};

class Labelled {
 public:
  /// What failures and logs call it.
  [[nodiscard]] virtual std::string label() const = 0;

 protected:
  ~Labelled() = default;
};

/// Why an operation is not simply running.
struct Hindrance {
  /// A stream on the CPU may be held up in one operation while a later one is parked.
  enum Place { running, parked };

  std::uint64_t number = 0;   ///< This operation
  Event awaited;              ///< cannot finish before this event,
  bool needs_memory = false;  ///< or before memory is freed.
};

/// Never destroyed, and its numbers only grow, which is why events need no owner. All members are
/// safe to call from any thread, apart from advance().
class Timeline {
 public:
  static constexpr std::uint64_t never = std::numeric_limits<std::uint64_t>::max();

  /// With `manual`, the program completes its numbers: it serves user events and open accesses.
  explicit Timeline(Device device, bool manual = false);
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

  /// Gives the next number. The owner calls it from one thread at a time.
  std::uint64_t advance() {
    const std::uint64_t number = submitted() + 1;
    submitted_.store(number, std::memory_order_release);
    return number;
  }
  [[nodiscard]] std::uint64_t submitted() const { return submitted_.load(acquire); }
  [[nodiscard]] std::uint64_t completed() const { return completed_.load(); }
  [[nodiscard]] std::uint64_t released() const { return std::max(released_.load(), completed()); }
  Event at(std::uint64_t number) { return Internal::event(*this, number); }

  void prefetch_count() const { prefetch_to_write(&submitted_); }
  void prefetch_progress() const { __builtin_prefetch(&completed_); }

  /// From what is known already.
  [[nodiscard]] bool has_reached(Stage stage, std::uint64_t number) const {
    return number <= completed() || (stage == Stage::released && number <= released_.load());
  }
  /// Asks the device too.
  bool poll_done(std::uint64_t number);

  /// A failure must be recorded before its number is released or completed, if it is known by then.
  void release(std::uint64_t number) {
    if (raise_to(released_, number) && number >= wanted_[0].load()) notify();
  }
  void complete(std::uint64_t number) {
    if (raise_to(completed_, number) && number >= std::min(wanted_[0].load(), wanted_[1].load())) {
      notify();
    }
  }

  /// Returns false, and never calls the listener, if the number is there already.
  bool listen(Stage stage, std::uint64_t number, Listener& listener);
  /// The lowest number whose end a listener awaits, or `never`.
  [[nodiscard]] std::uint64_t first_awaited() const { return first_awaited_.load(); }
  /// May return early.
  void sleep(Stage stage, std::uint64_t number, Clock::duration at_most);

  /// A number keeps the first failure that it is given.
  void fail(std::uint64_t number, const Failure& failure);
  struct FailedRange {
    std::uint64_t first, last;
    const Failure* failure;  ///< Null if nothing failed.
  };
  /// The first run of failed numbers that meets [first, last].
  [[nodiscard]] FailedRange failed_range(std::uint64_t first, std::uint64_t last) const {
    return first > last_failed_.load(acquire) ? FailedRange{} : find_failure(first, last);
  }
  [[nodiscard]] const Failure* failure(std::uint64_t number) const {
    return failed_range(number, number).failure;
  }

  /// The last number whose work a host thread does on a GPU. It is waited for as a stream is.
  void set_gpu_job(std::uint64_t number) { gpu_job_.store(number, std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t gpu_job() const { return gpu_job_.load(std::memory_order_relaxed); }

  /// The last number whose body began as a host task, and so may be blocked on the program.
  void set_host_task(std::uint64_t number) { host_task_.store(number, std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t host_task() const { return host_task_.load(acquire); }

  /// A gate is an event that may need the program: a user event, an open access or a host task.
  /// This notes that `number` and later operations follow it. Only the oldest few that are not done
  /// and the newest are kept.
  void add_gate(std::uint64_t number, Event gate);
  /// The gates that `number` follows and that are not done, oldest first, then default events.
  using Gates = std::array<Event, 4>;
  [[nodiscard]] Gates gates(std::uint64_t number);
  /// If not, none of its events is a gate or follows one. It takes no lock.
  [[nodiscard]] bool may_be_gated() const { return manual_ || has_gates_.load(acquire); }

  /// Says that someone needs `number`, so that it is not withheld.
  void demand(std::uint64_t number);
  /// A withholder sets itself and then checks demanded(), so that no demand is missed.
  void set_withholder(Withholder* withholder) { withholder_ = withholder; }
  [[nodiscard]] Withholder* withholder() const { return withholder_; }
  [[nodiscard]] std::uint64_t demanded() const { return demanded_; }

  /// It lapses by itself once its operation or its event is done.
  void set_hindrance(Hindrance::Place place, const Hindrance& hindrance);
  /// The first that holds up `number`.
  [[nodiscard]] std::optional<Hindrance> hindrance(std::uint64_t number) const;
  /// The thread that runs the first unfinished operation, or holds it open; else null.
  void set_holder(const void* thread) { holder_.store(thread, std::memory_order_release); }
  [[nodiscard]] const void* holder() const { return holder_.load(acquire); }

  /// Brackets an operation that runs on the CPU, which must live until the second call.
  void begin_running(const Labelled& work) { running_.store(&work, std::memory_order_release); }
  void end_running() {
    while (running_.exchange(nullptr) == nullptr) cpu_relax();  // Its label is being read.
  }
  /// That operation's label, or else a general word.
  [[nodiscard]] std::string running_label();

 private:
  static constexpr auto acquire = std::memory_order_acquire;

  struct Waiting {
    std::uint64_t number;
    Listener* listener;
    bool operator<(const Waiting& other) const { return number > other.number; }
  };

  void notify();
  void update_wanted();
  void drop_done_gates();
  [[nodiscard]] FailedRange find_failure(std::uint64_t first, std::uint64_t last) const;

  // Seldom written.
  const Device device_;
  const bool manual_;
  std::atomic<bool> has_gates_ = false;  // Whether gate_count_ is above zero.
  Timeline* older_ = nullptr;
  std::atomic<ProgressSource*> source_ = nullptr;
  std::atomic<Withholder*> withholder_ = nullptr;
  std::atomic<std::uint64_t> last_failed_ = 0, demanded_ = 0, gpu_job_ = 0;

  alignas(cache_line) std::atomic<std::uint64_t> submitted_ = 0;

  // Written by whoever makes progress. A listener stores wanted_ and then reads the progress, and
  // the other side does the reverse, both in sequentially consistent order.
  alignas(cache_line) std::atomic<std::uint64_t> released_ = 0;
  std::atomic<std::uint64_t> completed_ = 0;
  std::array<std::atomic<std::uint64_t>, 2> wanted_{never, never};  // By Stage.
  std::atomic<const void*> holder_ = nullptr;
  std::atomic<const Labelled*> running_ = nullptr;  // Whoever swaps in null has it.
  std::atomic<std::uint64_t> first_awaited_ = never;
  std::atomic<std::uint64_t> host_task_ = 0;

  alignas(cache_line) mutable SpinLock lock_;  // Guards the rest.
  Bell bell_;
  std::array<std::uint64_t, 2> sleepers_want_{never, never};
  std::array<RecycledVector<Waiting>, 2> listeners_;  // Heaps, lowest number first.
  RecycledVector<FailedRange> failures_;              // Ascending and disjoint.
  std::array<Hindrance, 2> hindrances_;
  std::array<Hindrance, Gates().size()> gates_;
  std::size_t gate_count_ = 0;
};

/// From what is known already.
inline bool has_reached(Stage stage, Event event) {
  const Timeline* timeline = timeline_of(event);
  return timeline == nullptr || timeline->has_reached(stage, number_of(event));
}

/// Asks the device too, but does not hurry withheld work.
inline bool poll_done(Event event) {
  return timeline_of(event) == nullptr || timeline_of(event)->poll_done(number_of(event));
}

inline const Failure* failure_of(Event event) {
  return timeline_of(event) == nullptr ? nullptr : timeline_of(event)->failure(number_of(event));
}

/// An event on a manual timeline of its own, and its end, after which the timeline is reused.
Event open_manual_event();
void close_manual_event(Event event, const Failure* failure = nullptr);

}  // namespace runnel::detail
