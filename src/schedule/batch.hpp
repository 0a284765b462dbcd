// The launches that a Replay's step has made on one device and that are not on a stream yet.
#pragma once

#include <mutex>

#include "schedule/graph_cache.hpp"
#include "schedule/lane.hpp"

namespace runnel::detail {

/// It is the driver of every lane that it holds work of. One thread records; any may make it let
/// go. Batches are reused and never destroyed, since a timeline may still point at one.
class Batch final : public Withholder {
 public:
  static Batch& take(Device device);
  /// It must be empty.
  void give_back();

  [[nodiscard]] Device device() const { return device_; }

  /// Holds the work back if it can, and otherwise sends out all that it has and then that work.
  /// Returns false if the lane has some other driver.
  bool offer(const Placement& placement);
  void let_go() noexcept override;

 private:
  struct Node {
    Work* work;
    Lane* lane;
    std::uint64_t number;
    std::uint32_t first_edge, edges;
  };
  struct Member {
    Lane* lane;
    std::uint64_t first_number = 0;
    SmallVector<std::uint32_t, 16> nodes = {};
  };

  Member* member_for(const Timeline* timeline);
  [[nodiscard]] std::span<const std::uint32_t> edges_of(std::uint32_t node) const;
  bool can_hold(Lane& lane, Work& work);
  void hold(Member& member, Work& work);
  bool send_as_graph();
  void flush(std::unique_lock<std::mutex> lock, const Placement* own) noexcept;

  Device device_;
  std::mutex mutex_;  // Guards the rest.
  RecycledVector<Node> nodes_;
  RecycledVector<std::uint32_t> edges_;
  RecycledVector<Member> members_;
  RecycledVector<GraphNode> graph_nodes_;
  GraphCache graphs_;
};

/// This thread's batch for a device, or null outside a Replay's step.
Batch* recording_batch(Device device);
bool is_recording();
/// Sends out all that this thread's step holds.
void let_recorded_work_go() noexcept;

}  // namespace runnel::detail
