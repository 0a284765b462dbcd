// Puts gathered kernels on their streams.
#pragma once

#include "schedule/graph_cache.hpp"
#include "schedule/sink.hpp"

namespace runnel::detail {

struct GatheredKernels {
  struct Node {
    Work* work;
    Sink* sink;
    std::uint64_t number;
    std::uint32_t first_edge, edges;
  };
  /// A lane that has kernels here. Their numbers are consecutive.
  struct Member {
    Sink* sink;
    std::uint64_t first_number;
    SmallVector<std::uint32_t, 16> nodes = {};
  };

  [[nodiscard]] std::span<const std::uint32_t> edges_of(std::uint32_t node) const {
    return std::span(edges).subspan(nodes[node].first_edge, nodes[node].edges);
  }

  RecycledVector<Node> nodes;
  RecycledVector<std::uint32_t> edges;
  RecycledVector<Member> members;
};

/// One thread at a time uses it.
class BatchSender {
 public:
  BatchSender(Backend& backend, bool expects_repeats)
      : backend_(backend), graphs_(expects_repeats) {}

  /// Sends them as one graph if it has seen that shape lately, or else in chains or one by one, and
  /// releases their numbers.
  void send(const GatheredKernels& kernels) noexcept;
  /// The same for one lane's kernels, with the passenger after the one at `place`. Returns false,
  /// and has sent nothing, unless it has a graph of that shape.
  bool send_with(const GatheredKernels& kernels, const Passenger& passenger,
                 std::size_t place) noexcept;
  GraphCache& graphs() { return graphs_; }

 private:
  using Nodes = std::span<const GatheredKernels::Node>;
  enum class Match { same_shape, any_chain };

  void list_nodes(const GatheredKernels& all, Nodes nodes);
  /// These are the nodes that were listed last.
  bool send_as_graph(const GatheredKernels& all, Nodes nodes, Match match);

  Backend& backend_;
  RecycledVector<GraphNode> graph_nodes_;
  GraphCache graphs_;
};

}  // namespace runnel::detail
