// How far a timeline has got, and who is waiting for it to get further.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <limits>

#include "core/recycler.hpp"
#include "core/sync.hpp"

namespace runnel::detail {

enum class Stage {
  released,  ///< On a device's stream, so that other streams there can wait for it; or done.
  done,
};

class Listener {
 public:
  /// Called once, on whichever thread saw the progress. That thread may hold locks, so this must
  /// only hand work on.
  virtual void resume() noexcept = 0;

 protected:
  ~Listener() = default;
};

/// Two counters that only grow. Any thread may call any member.
class Progress {
 public:
  static constexpr std::uint64_t never = std::numeric_limits<std::uint64_t>::max();

  [[nodiscard]] std::uint64_t completed() const { return completed_.load(); }
  [[nodiscard]] std::uint64_t released() const { return std::max(released_.load(), completed()); }
  /// From what is known already, without asking a device.
  [[nodiscard]] bool has_reached(Stage stage, std::uint64_t number) const {
    return number <= completed() || (stage == Stage::released && number <= released_.load());
  }
  void prefetch_progress() const { __builtin_prefetch(&completed_); }

  /// A failure must be recorded before its number is released or completed, if it is known by then.
  void release(std::uint64_t number) {
    if (raise_to(released_, number) && number >= wanted_[0].load()) notify();
  }
  void complete(std::uint64_t number) {
    if (raise_to(completed_, number) && number >= std::min(wanted_[0].load(), wanted_[1].load())) {
      notify();
    }
  }

  /// The lowest number whose end a listener awaits, or `never`.
  [[nodiscard]] std::uint64_t first_awaited() const { return first_awaited_.load(); }
  /// May return early.
  void sleep(Stage stage, std::uint64_t number, Clock::duration at_most);

 protected:
  /// Returns false, and never calls the listener, if the number is there already.
  bool add_listener(Stage stage, std::uint64_t number, Listener& listener);

 private:
  struct Listening {
    std::uint64_t number;
    Listener* listener;
    bool operator<(const Listening& other) const { return number > other.number; }
  };

  void notify();
  void update_wanted() RUNNEL_REQUIRES(lock_);

  // A listener stores wanted_ and then reads the progress, and whoever makes progress does the
  // reverse, both in sequentially consistent order. So one of them sees the other.
  std::atomic<std::uint64_t> released_ = 0, completed_ = 0;
  std::array<std::atomic<std::uint64_t>, 2> wanted_{never, never};  // The lowest, by Stage.
  std::atomic<std::uint64_t> first_awaited_ = never;

  Bell bell_;
  SpinLock lock_;
  std::array<std::uint64_t, 2> sleepers_want_ RUNNEL_GUARDED_BY(lock_){never, never};
  std::array<RecycledVector<Listening>, 2> listeners_ RUNNEL_GUARDED_BY(lock_);  // Min-heaps.
};

}  // namespace runnel::detail
