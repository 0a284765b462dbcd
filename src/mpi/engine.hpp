// The progress engine: it polls the channels of exchanges and all-reduces, and the communicators'
// notices. Below MPI_THREAD_MULTIPLE only the main thread polls, inside its waits and submissions.
// Otherwise any waiting thread does, and a helper thread when none is waiting.
#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "core/locks.hpp"
#include "core/outside_work.hpp"
#include "mpi/channel.hpp"
#include "mpi/combiners.hpp"

namespace runnel::detail {

class Engine {
 public:
  /// MPI must be running. Below MPI_THREAD_MULTIPLE, the first call must be the main thread's.
  static Engine& instance();

  [[nodiscard]] bool may_call_mpi() const;
  /// Whether this thread may, and no other.
  [[nodiscard]] bool is_polling_thread() const { return !multiple_ && may_call_mpi(); }
  /// A forked child shares its parent's connections, so it must never call MPI.
  [[nodiscard]] bool is_in_forked_child() const { return forked_; }
  /// Whether MPI_Finalize has begun.
  [[nodiscard]] bool is_finishing() const { return finishing_; }

  template <class Work>
  decltype(auto) locked(const Work& work) {
    const Lock lock(*this);
    return work();
  }
  /// Calls `add` under the lock, to give the channel an operation, and keeps the channel until it
  /// is idle. Pauses while a long backlog drains. Throws `invalid_state` once MPI_Finalize has
  /// begun. If `add` throws, it must leave the channel as it was.
  template <class Add>
  void submit(const std::shared_ptr<Channel>& channel, const Add& add) {
    {
      const Lock lock(*this);
      require_running();
      prepare_to_activate();
      add();
      activate(channel);
    }
    progress_and_unpack();
    pause_for_backlog(*channel);
  }
  /// Polls all channels once, if this thread may. Every wait in Runnel calls it.
  PollRate progress() noexcept;

  /// If only this thread may call MPI, waits until the channel's operations are posted, and then
  /// calls post_postponed(). `end` is the event of the call being made. It stops early if they
  /// are behind a gate, or to give way to another rank: see engine_posting.cpp.
  void post(Channel& channel, Event end) noexcept;
  /// Posts the channels whose post() gave way, unless they must give way again. It runs at the end
  /// of every call that another rank may have been waiting for.
  void post_postponed() noexcept;

  /// Owns a communicator, and polls its notices, until all its ranks have left it.
  void keep(std::shared_ptr<CommunicatorState> ranks);
  /// Polls the notices of all communicators: now if this thread may call MPI, and otherwise in the
  /// next progress() that may.
  void poll_notices() noexcept;
  /// They are freed as MPI_Finalize begins. Only channels call this, which the engine calls under
  /// its lock; clang cannot follow that.
  Combiners& combiners() RUNNEL_UNCHECKED_LOCKING { return combiners_; }
  /// Keeps for ever something that MPI may still be using.
  void keep_forever(std::shared_ptr<const void> thing);

 private:
  /// Holds the engine's mutex, and marks the thread so that progress() returns at once. Channels
  /// call Event::done() under the mutex, and that calls progress().
  class RUNNEL_LOCK_ATTRIBUTE(scoped_lockable) Lock {
   public:
    explicit Lock(Engine& engine) RUNNEL_LOCK_ATTRIBUTE(acquire_capability(engine.mutex_));
    Lock(Engine& engine, std::adopt_lock_t tag) RUNNEL_REQUIRES(engine.mutex_);
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock() RUNNEL_LOCK_ATTRIBUTE(release_capability());

   private:
    Mutex& held_;
  };

  Engine();
  void require_running() const;
  void prepare_to_activate() RUNNEL_REQUIRES(mutex_);
  void activate(const std::shared_ptr<Channel>& channel) noexcept RUNNEL_REQUIRES(mutex_);
  void pause_for_backlog(Channel& channel);
  /// As progress(), for a caller that holds no lock. It runs the loops that the messages let go.
  void progress_and_unpack() noexcept;
  void advance_all() RUNNEL_REQUIRES(mutex_);
  void help();
  void finish() noexcept;

  /// What keeps the channel's operations from being posted. `outside_work` stands for other ranks.
  [[nodiscard]] Blocker::Kind blocker_kind_of(const Channel& channel, Event end = {}) const
      RUNNEL_REQUIRES(mutex_);
  [[nodiscard]] bool needs_this_thread(const Channel& channel) const RUNNEL_REQUIRES(mutex_);
  /// Whether the channel is behind a gate or has given way.
  [[nodiscard]] bool is_held(const Channel& channel) const RUNNEL_REQUIRES(mutex_);
  /// If a channel is held, tells other ranks which calls this one may be waiting for.
  void report_holding() RUNNEL_REQUIRES(mutex_);
  bool should_stop_posting(Channel& channel, Event end);
  bool wait_until_posted(Channel& channel, Event end);
  /// A channel whose post() gave way, or null.
  std::shared_ptr<Channel> take_postponed();

  bool multiple_ = false, forked_ = false;
  std::thread::id main_thread_;
  // Written under the lock: whether any channel has work, and how far MPI_Finalize has come.
  std::atomic<bool> busy_ = false, finishing_ = false, finished_ = false;
  std::atomic<bool> notice_poll_is_due_ = false;
  bool has_postponed_ = false;  ///< Only the main thread uses it.

  /// Also guards the state of every channel and communicator. It is held across calls to MPI.
  Mutex mutex_;
  std::vector<std::shared_ptr<Channel>> channels_ RUNNEL_GUARDED_BY(mutex_);
  std::vector<std::shared_ptr<CommunicatorState>> communicators_ RUNNEL_GUARDED_BY(mutex_);
  Combiners combiners_ RUNNEL_GUARDED_BY(mutex_);
  unsigned polls_ RUNNEL_GUARDED_BY(mutex_) = 0;
  bool helper_asleep_ RUNNEL_GUARDED_BY(mutex_) = false;
  std::condition_variable_any wake_helper_;
  std::thread helper_;  ///< Started under the lock, and joined once nothing can be submitted.

  Mutex kept_forever_mutex_;  // It may be taken under `mutex_`.
  std::vector<std::shared_ptr<const void>> kept_forever_ RUNNEL_GUARDED_BY(kept_forever_mutex_);
};

/// Whether all the events are done. It removes done events from the back of the list, and stores a
/// failed one in `*failed` if that is empty.
bool drop_done(std::vector<Event>& events, std::optional<Event>* failed = nullptr);

}  // namespace runnel::detail
