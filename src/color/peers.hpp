#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "runnel/coloring.hpp"
#include "runnel/index_space.hpp"
#include "runnel/queue.hpp"

namespace runnel::detail {

struct HostGraph;

struct GraphEdge {
  Index from, to;
  double weight;
};

/// The processes that colour points together. As it stands, it is one process on its own. All make
/// the same calls in the same order.
class RUNNEL_API Peers {
 public:
  virtual ~Peers();

  [[nodiscard]] virtual int rank() const { return 0; }
  /// Runs a step that does not communicate, and throws on all if it throws on any.
  virtual void together(const std::function<void()>& step) const { step(); }
  virtual void fold(std::span<Word> /*sums*/, std::span<Word> /*maxima*/) const {}
  /// Those of one rank after another.
  [[nodiscard]] virtual std::vector<Word> gather(std::vector<Word> own) const { return own; }
  /// Takes edges for each rank, and gives those for this one.
  [[nodiscard]] virtual std::vector<GraphEdge> send(
      std::vector<std::vector<GraphEdge>> /*edges*/) const {
    return {};
  }
  /// The colours of other ranks' points, from each rank's own.
  [[nodiscard]] virtual Array<int> fetch(const Queue& /*queue*/, Box<> /*own*/,
                                         const Array<int>& /*colors*/,
                                         const IndexSpace<>& /*wanted*/) const {
    return {};
  }

  /// Throws `unsupported` if this build cannot cut_graph().
  virtual void require_partitioner() const;
  /// There are at least two pieces, and more points than pieces.
  [[nodiscard]] virtual std::vector<int> cut_graph(const HostGraph& graph, Index pieces) const;
};

}  // namespace runnel::detail
