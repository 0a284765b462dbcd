#include "schedule/lane_pool.hpp"

namespace runnel::detail {

LanePool::Shelf& LanePool::shelf_for(StreamOptions options) {
  return shelves_[3 * static_cast<int>(options.kind) + static_cast<int>(options.priority)];
}

Lane* LanePool::find_idle(StreamOptions& options, bool may_share) {
  constexpr std::size_t most_busy_streams = 32;
  constexpr std::size_t most_probes = 8;
  const std::lock_guard guard(mutex_);
  while (true) {
    Shelf& shelf = shelf_for(options);
    // The newest is tried first, since it has its stream and is in the cache; then the oldest.
    for (std::size_t probe = 0; probe < std::min(shelf.size(), most_probes); ++probe) {
      Lane* lane = shelf.back();
      if (lane->is_idle()) {
        shelf.pop_back();
        return lane;
      }
      shelf.push_back(shelf.front());
      shelf.pop_front();
    }
    if (!may_share || options.kind != StreamOptions::Kind::exclusive ||
        shelf.size() < most_busy_streams) {
      return nullptr;
    }
    options.kind = StreamOptions::Kind::shared;
  }
}

Lane& LanePool::take(StreamOptions options, bool in_order, bool for_queue) {
  if (is_host(device_)) options = {StreamOptions::Kind::shared};
  Lane* lane = find_idle(options, for_queue);
  if (lane == nullptr) lane = new Lane(device_, options);
  lane->reset(in_order, for_queue);
  return *lane;
}

void LanePool::give_back(Lane& lane) {
  LanePool& pool = of(lane.device());
  const std::lock_guard guard(pool.mutex_);
  pool.shelf_for(lane.options()).push_back(&lane);
}

}  // namespace runnel::detail
