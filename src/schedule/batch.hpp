// Kernels that are ready for one device's streams, gathered so that they can go out as a graph.
#pragma once

#include "schedule/graph_cache.hpp"
#include "schedule/sink.hpp"

namespace runnel::detail {

/// One thread at a time adds to it, and any may flush it. A timeline may point at a batch that has
/// since been flushed, so batches last as long as their scheduler and are reused.
class Batch final : public Gatherer {
 public:
  explicit Batch(Backend& backend) : backend_(backend) {}

  /// For the owner of the sink's lane. Each dependency of the kernel is released, or in this batch.
  void add(Sink& sink, Work& work, SentWork& sent) noexcept;
  /// Sends out all that it has: as one graph if it has seen that shape lately, or else in chains or
  /// one by one.
  void flush(SentWork& sent) noexcept;
  void flush() noexcept override {
    SentWork sent;
    flush(sent);
  }
  void forget_graphs();
  /// How many batches in a row have had a shape that had not come lately.
  [[nodiscard]] unsigned new_shapes() const { return new_shapes_.load(std::memory_order_relaxed); }

 private:
  struct Node {
    Work* work;
    Sink* sink;
    std::uint64_t number;
    std::uint32_t first_edge, edges;
  };
  /// A lane that has kernels in the batch. Their numbers are consecutive.
  struct Member {
    Sink* sink;
    std::uint64_t first_number;
    SmallVector<std::uint32_t, 16> nodes = {};
  };

  enum class Match { same_shape, any_chain };

  Member* member_for(const Timeline* timeline) RUNNEL_REQUIRES(mutex_);
  std::span<const std::uint32_t> edges_of(std::uint32_t node) RUNNEL_REQUIRES(mutex_);
  bool would_delay_others(const Sink& sink, const Work& work) RUNNEL_REQUIRES(mutex_);
  void add_node(Member& member, Work& work) RUNNEL_REQUIRES(mutex_);
  Graph* find_graph(std::span<const Node> nodes, Match match) RUNNEL_REQUIRES(mutex_);
  bool send_as_graph(std::span<const Node> nodes, Match match) RUNNEL_REQUIRES(mutex_);
  void send_in_parts() RUNNEL_REQUIRES(mutex_);
  void send_all(SentWork& sent) noexcept RUNNEL_REQUIRES(mutex_);

  Backend& backend_;
  std::atomic<unsigned> new_shapes_ = 0;  // Written under the mutex.
  Mutex mutex_;  // It is held while the kernels are enqueued, and so across calls to the driver.
  RecycledVector<Node> nodes_ RUNNEL_GUARDED_BY(mutex_);
  RecycledVector<std::uint32_t> edges_ RUNNEL_GUARDED_BY(mutex_);
  RecycledVector<Member> members_ RUNNEL_GUARDED_BY(mutex_);
  RecycledVector<GraphNode> graph_nodes_ RUNNEL_GUARDED_BY(mutex_);
  GraphCache graphs_ RUNNEL_GUARDED_BY(mutex_);
};

}  // namespace runnel::detail
