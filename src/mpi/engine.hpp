// Moves messages on. Below MPI_THREAD_MULTIPLE only the main thread does, from within its waits.
// Otherwise any waiting thread does, and a helper thread when none is.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "core/outside_work.hpp"

namespace runnel::detail {

/// Operations that are carried out in the order of their submission. The engine's lock guards it.
class Channel {
 public:
  virtual ~Channel() = default;
  /// Does what it can without blocking, and returns whether any operation is left.
  virtual bool advance() noexcept = 0;

 protected:
  /// Called as each operation ends.
  void count_end() { ++ended_; }

 private:
  friend class Engine;
  bool busy_ = false;
  std::atomic<std::uint64_t> submitted_ = 0, ended_ = 0;
  std::atomic<std::uint64_t> stalled_at_ = UINT64_MAX;  ///< `ended_` when a pause last gave up.
};

class Engine {
 public:
  /// MPI must be running. Below MPI_THREAD_MULTIPLE, the first call must be the main thread's.
  static Engine& instance();

  [[nodiscard]] bool may_call_mpi() const;
  /// Such a process shares its parent's connections, so a call to MPI there would spoil them.
  [[nodiscard]] bool is_in_forked_child() const { return forked_; }
  /// Calls `add` under the lock, to give the channel an operation, and keeps the channel until it
  /// is idle. Pauses while a long backlog drains. Throws `invalid_state` once MPI has been
  /// finalised.
  template <class Add>
  void submit(const std::shared_ptr<Channel>& channel, const Add& add) {
    {
      const std::lock_guard lock(mutex_);
      require_running();
      add();
      enlist(channel);
    }
    attend();
    pause_for_backlog(*channel);
  }
  Attention attend() noexcept;
  /// Keeps for ever something that MPI may still be using.
  void strand(std::shared_ptr<const void> thing);

 private:
  Engine();
  void require_running() const;
  void enlist(const std::shared_ptr<Channel>& channel);
  void pause_for_backlog(Channel& channel);
  void help();
  void finish();

  bool multiple_ = false, forked_ = false;
  std::thread::id main_thread_;
  // Written under the lock: whether any channel has work, and whether MPI_Finalize has drained all.
  std::atomic<bool> busy_ = false, finished_ = false;

  std::mutex mutex_;  ///< Guards the channels and the next two.
  std::vector<std::shared_ptr<Channel>> channels_;
  bool helper_asleep_ = false;
  std::condition_variable wake_helper_;
  std::thread helper_;

  std::mutex stranded_mutex_;  ///< Guards the next. Channels take it under the other.
  std::vector<std::shared_ptr<const void>> stranded_;
};

/// Whether all the events are done. It drops those that are, and notes the first failure.
bool drop_done(std::vector<Event>& events, std::exception_ptr* failure = nullptr);

}  // namespace runnel::detail
