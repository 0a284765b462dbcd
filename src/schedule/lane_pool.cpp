#include "schedule/lane_pool.hpp"

#include <new>

#include "schedule/scheduler.hpp"

namespace runnel::detail {
namespace {

/// The last work of a lane that is put aside. It runs on a worker, since freeing memory may block.
/// A lane that stays equipped loses only its graphs, which would be of no use to its next queue.
class Shrinking final : public Work {
 public:
  Shrinking(Lane& lane, bool stays_equipped) : lane_(lane), stays_equipped_(stays_equipped) {
    route = Route::cpu;
  }

  bool start() noexcept override {
    lane_.forget_graphs();
    if (!stays_equipped_) lane_.stream().shrink();
    return false;
  }

 private:
  Lane& lane_;
  const bool stays_equipped_;
};

/// Tries the newest first, since that is in the cache, and then a few of the oldest.
template <class Lanes>
Lane* take_idle(Lanes& lanes) {
  constexpr std::size_t most_probes = 8;
  for (std::size_t probe = 0; probe < std::min(lanes.size(), most_probes); ++probe) {
    Lane* lane = lanes.back();
    if (lane->is_idle()) {
      lanes.pop_back();
      return lane;
    }
    lanes.push_back(lanes.front());
    lanes.pop_front();
  }
  return nullptr;
}

}  // namespace

LanePool::Shelf& LanePool::shelf_for(StreamOptions options) {
  return shelves_[3 * static_cast<int>(options.kind) + static_cast<int>(options.priority)];
}

Lane* LanePool::find_idle(StreamOptions& options, bool may_share) {
  const Guard guard(mutex_);
  while (true) {
    Shelf& shelf = shelf_for(options);
    if (Lane* lane = take_idle(shelf.equipped)) return lane;
    if (Lane* lane = take_idle(shelf.shrunk)) return lane;
    if (!may_share || options.kind != StreamOptions::Kind::exclusive) return nullptr;
    if (shelf.equipped.size() < most_equipped && exclusive_made_for_queues_ < most_exclusive) {
      return nullptr;
    }
    options.kind = StreamOptions::Kind::shared;
  }
}

Lane& LanePool::take(StreamOptions options, bool in_order, bool for_queue) {
  if (!scheduler_.backend().capabilities().has_streams) options = {StreamOptions::Kind::shared};
  Lane* lane = find_idle(options, for_queue);
  if (lane == nullptr) {
    lane = new Lane(scheduler_, options);
    if (for_queue && options.kind == StreamOptions::Kind::exclusive) ++exclusive_made_for_queues_;
  }
  lane->reset(in_order, for_queue);
  return *lane;
}

void LanePool::give_back(Lane& lane) noexcept {
  LanePool& pool = lane.scheduler().lanes();
  const Guard guard(pool.mutex_);
  Shelf& shelf = pool.shelf_for(lane.options());
  const bool stays_equipped =
      shelf.equipped.size() < most_equipped || lane.scheduler().backend().runs_on_cpu();
  if (!stays_equipped || lane.may_have_graphs()) {
    try {
      lane.dispatch_to_helper(lane.place(std::make_unique<Shrinking>(lane, stays_equipped)));
      if (!stays_equipped) return shelf.shrunk.push_back(&lane);
    } catch (const std::exception&) {
      // There is no heap for that work, so the lane keeps what it has.
    }
  }
  shelf.equipped.push_back(&lane);
}

}  // namespace runnel::detail
