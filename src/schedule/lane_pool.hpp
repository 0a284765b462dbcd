#pragma once

#include <array>
#include <deque>

#include "schedule/lane.hpp"

namespace runnel::detail {

/// A device's lanes that have no user, so that a short-lived queue creates no stream. Any thread
/// may call any member.
class LanePool {
 public:
  /// So many spare lanes of one kind keep what they hold on the device.
  static constexpr std::size_t most_equipped = 32;
  /// Queues get at most so many native streams to themselves. CUDA's driver keeps half a megabyte
  /// of the GPU for each stream that there has ever been at one time.
  static constexpr std::size_t most_exclusive = 128;

  explicit LanePool(Scheduler& scheduler) : scheduler_(scheduler) {}

  /// An idle lane. A queue's counts its launches, and shares a native stream after all if there are
  /// too many, or if very many dropped ones are still busy.
  Lane& take(StreamOptions options, bool in_order, bool for_queue);
  /// The lane's work goes on.
  static void give_back(Lane& lane) noexcept;

 private:
  using Lanes = std::deque<Lane*, RecyclingAllocator<Lane*>>;
  /// The spare lanes of one kind and priority.
  struct Shelf {
    Lanes equipped;
    Lanes shrunk;  ///< They give that back once their work is done.
  };

  Shelf& shelf_for(StreamOptions options) RUNNEL_REQUIRES(mutex_);
  Lane* find_idle(StreamOptions& options, bool may_share);

  Scheduler& scheduler_;
  Mutex mutex_;  // It is held while lanes are polled, and taken before a lane's lock.
  std::array<Shelf, 9> shelves_ RUNNEL_GUARDED_BY(mutex_);
  std::atomic<std::size_t> exclusive_made_for_queues_ = 0;
};

}  // namespace runnel::detail
