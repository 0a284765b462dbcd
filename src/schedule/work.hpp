// An operation, from its submission until it is on a stream or has run.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "backend/backend.hpp"
#include "core/dependency.hpp"
#include "memory/memory_request.hpp"
#include "runnel/operation.hpp"

namespace runnel::detail {

/// What a profile says of work.
struct Description {
  Device device;
  std::optional<Operation> operation = {};  ///< None for work that only waits.
  std::string name = {};
  std::uint64_t bytes = 0;
  std::optional<std::string> array = {};  ///< The name of the one that a transfer serves.
};

/// A command, with what it must follow and the memory that it needs. On its own it only waits for
/// its dependencies and keeps its place in the order.
class Work : public Command, public Recycled {
 public:
  /// Which threads may release it, from the least demanding on.
  enum class Route : std::uint8_t {
    any_thread,
    /// Enqueueing it runs the user's code, which must not stall a launch thread or another
    /// submitter.
    submitter_or_worker,
    worker,  ///< Enqueueing it may block.
    cpu,     ///< It never goes on a stream, but runs on a worker once all before it is done.
  };

  /// Whether new work is observed; see observer.hpp.
  static std::atomic<bool> observing;

  /// The first throws if a setting for profiling or checking makes no sense.
  Work() {
    if (observing.load(std::memory_order_relaxed)) [[unlikely]] {
      start_observing();
    }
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

  [[nodiscard]] bool is_prepared() const { return !has_own_preparation && memory.is_bound(); }
  /// Binds its memory, which may add dependencies. If it has to wait for that, it returns an event
  /// after which to call it again. An exception fails the work, which then counts as prepared.
  Event prepare() noexcept {
    if (check_failure()) return {};
    try {
      Event retry = has_own_preparation ? before_binding() : Event{};
      if (timeline_of(retry) == nullptr && !memory.is_bound()) {
        retry = memory.try_bind(event, *this, dependencies);
      }
      if (timeline_of(retry) != nullptr) return retry;
      if (std::exchange(has_own_preparation, false)) after_binding();
    } catch (...) {
      fail(std::current_exception());
    }
    return {};
  }

  /// Fails this work if something it depends on is known to have failed. Returns whether it has
  /// failed, for that or any other reason.
  bool check_failure() {
    if (failed) return true;
    const Failure* failure = inherits_failure ? failure_of(predecessor_of(event)) : nullptr;
    for (const Dependency& dependency : dependencies) {
      if (failure == nullptr) failure = dependency.failure();
    }
    if (failure != nullptr) fail_with(*failure);
    return failed;
  }

  /// Enqueues it, for work whose route is not `any_thread`.
  virtual void enqueue_on(Stream& stream) { stream.enqueue(*this); }

  bool start() noexcept override { return !check_failure(); }
  void fail(const std::exception_ptr& cause) noexcept final;
  void retire() noexcept final { delete this; }
  void run_observed(void (*run)(Command&) noexcept) noexcept final;

  /// Once it is placed.
  [[nodiscard]] virtual Description describe() const { return {timeline_of(event)->device()}; }

  Route route = Route::any_thread;
  /// Its stream is shared with others that must not be held up, so it waits before it goes there.
  bool waits_on_host = false;
  /// Only Runnel can tell when it runs, so it may be gathered with no hint from the program.
  bool may_be_held = false;
  bool may_be_passenger = false;  ///< In the batch of the kernel that it follows.
  /// It is one of Runnel's own loops on the host, which any thread may run; see OwnLoops.
  bool is_own_loop = false;
  /// before_binding() and after_binding() are still to be called.
  bool has_own_preparation = false;
  bool inherits_failure = false;  ///< From the number before its own.
  bool failed = false;
  std::uint32_t dependencies_met = 0;
  Work* next = nullptr;
  const Work* ahead = nullptr;  ///< Some work further on in its lane, only ever prefetched.
  Clock::time_point submitted;  ///< If it is observed.
  Dependencies dependencies;
  MemoryRequest memory;

 protected:
  /// May return an event to wait for, and is then called again.
  virtual Event before_binding() { return {}; }
  virtual void after_binding() {}
  /// Whether exceptions now come from the user's code, which makes them all `task_failed`.
  [[nodiscard]] virtual bool is_in_users_code() const { return false; }
  /// Whether the program loses anything if this fails. Runnel's own transfers and waits only pass
  /// their failures on.
  [[nodiscard]] virtual bool is_wanted() const { return false; }

 private:
  void start_observing();
  void fail_with(const Failure& failure);
};

}  // namespace runnel::detail
