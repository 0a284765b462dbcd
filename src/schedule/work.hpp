// An operation without its type, from submission until it is on a stream or has run.
#pragma once

#include <optional>
#include <string>

#include "backend/backend.hpp"
#include "core/small_vector.hpp"
#include "runnel/operation.hpp"

namespace runnel::detail {

struct Dependency {
  /// Waits for the event, and shares its failure.
  static Dependency on(Event event) { return {event, number_of(event)}; }
  /// Only waits.
  static Dependency after(Event event) { return {event, 0}; }

  [[nodiscard]] const Failure* failure() const {
    if (failures_from == 0) return nullptr;
    return timeline_of(event)->failed_range(failures_from, number_of(event)).failure;
  }
  /// Whether it is known to have no further effect.
  [[nodiscard]] bool is_spent() const {
    return has_reached(Stage::done, event) && failure() == nullptr;
  }
  bool operator==(const Dependency& other) const {
    return same_event(event, other.event) && failures_from == other.failures_from;
  }

  Event event;
  /// A failure of any number from this one up to the event's is shared. Zero shares none.
  std::uint64_t failures_from;
};

using Dependencies = SmallVector<Dependency, 2>;

/// What a profile says of work.
struct Description {
  Device device;
  std::optional<Operation> operation = {};  ///< None for work that only waits.
  std::string name = {};
  std::uint64_t bytes = 0;
  std::optional<std::string> array = {};  ///< The name of the one that a transfer serves.
};

/// On its own it does nothing but wait for its dependencies and keep its place in the order.
class Work : public Command, public Recycled {
 public:
  enum class Venue : std::uint8_t {
    stream,            ///< Any thread may enqueue it.
    caller_or_worker,  ///< Enqueueing it runs the user's code, which must not stall a launch
                       ///< thread.
    worker,            ///< Enqueueing it may block.
    cpu,               ///< It runs on a worker, once all before it is done.
  };

  /// Whether new work is watched.
  static std::atomic<bool> watching;

  /// The first throws if a setting for profiling or checking makes no sense.
  Work() {
    if (watching.load(std::memory_order_relaxed)) [[unlikely]]
      start_watching();
  }
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;
  virtual ~Work() = default;

  void depend(Dependency dependency) {
    if (timeline_of(dependency.event) == nullptr) return;
    if (dependencies.empty() || !(dependencies.back() == dependency)) {
      dependencies.push_back(dependency);
    }
  }
  void depend_on(const Events& events) {
    for (const Event before : events) depend(Dependency::on(before));
  }

  /// Takes memory and binds pointers, and may add dependencies. It can be called again. Without
  /// `may_block` it returns false when memory is short.
  virtual bool prepare(bool /*may_block*/) { return true; }
  virtual void send(Stream& stream) { stream.enqueue(*this); }

  /// Fails this work if something it depends on is known to have failed. Returns whether it has
  /// failed, for that or any other reason.
  bool check_failure();

  bool start() noexcept override { return !check_failure(); }
  void fail(const std::exception_ptr& cause) noexcept final;
  void retire() noexcept override { delete this; }
  void run_watched(void (*run)(Command&) noexcept) noexcept final;

  /// Once it is placed.
  [[nodiscard]] virtual Description describe() const { return {timeline_of(event)->device()}; }

  Venue venue = Venue::stream;
  /// Its stream is shared with others that must not be held up, so it waits before it goes there.
  bool waits_on_host = false;
  bool inherits_failure = false;  ///< From the number before its own.
  bool failed = false;
  std::uint32_t dependencies_met = 0;
  Work* next = nullptr;
  const Work* ahead = nullptr;  ///< Some work further on in its lane, only ever prefetched.
  Clock::time_point submitted;  ///< If it is watched.
  Dependencies dependencies;

 protected:
  /// Whether exceptions now come from the user's code, which makes them all `task_failed`.
  [[nodiscard]] virtual bool is_in_users_code() const { return false; }
  /// Whether the program loses anything if this fails. Runnel's own transfers and waits only pass
  /// their failures on.
  [[nodiscard]] virtual bool is_wanted() const { return false; }
  /// Gives up the memory that it has claimed and will now never take.
  virtual void withdraw_claims() noexcept {}

 private:
  void start_watching();
  void fail_with(const Failure& failure);
};

}  // namespace runnel::detail
