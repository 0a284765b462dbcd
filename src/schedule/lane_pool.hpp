#pragma once

#include <array>
#include <deque>

#include "schedule/lane.hpp"

namespace runnel::detail {

/// A device's lanes that have no user, so that a short-lived queue creates no stream.
class LanePool {
 public:
  explicit LanePool(Device device) : device_(device) {}
  static LanePool& of(Device device) { return per_device<LanePool>(device); }

  /// An idle lane. A queue's counts its launches, and shares a native stream after all if very many
  /// dropped ones are still busy.
  Lane& take(StreamOptions options, bool in_order, bool for_queue);
  /// The lane's work goes on.
  static void give_back(Lane& lane);

 private:
  using Shelf = std::deque<Lane*, RecyclingAllocator<Lane*>>;
  Shelf& shelf_for(StreamOptions options);
  Lane* find_idle(StreamOptions& options, bool may_share);

  const Device device_;
  std::mutex mutex_;  // Guards the shelves.
  std::array<Shelf, 9> shelves_;
};

}  // namespace runnel::detail
