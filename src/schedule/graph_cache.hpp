#pragma once

#include <array>
#include <cstdint>
#include <list>
#include <memory>
#include <vector>

#include "backend/backend.hpp"

namespace runnel::detail {

/// The graphs of one batch. Any graph with the right edges could take a batch's kernels, but
/// patching a node costs several times less if it keeps its kernel. Building a graph costs a few
/// launches for each node, so none is built for what may never come again.
class GraphCache {
 public:
  static constexpr std::size_t longest_chain = 64;

  /// Where the program has not said that its steps repeat, it starts without credit.
  explicit GraphCache(bool expects_repeats)
      : expects_repeats_(expects_repeats), credit_(expects_repeats ? most_credit : 0) {}

  /// A graph with the same kernels and edges. Null unless that shape has come lately, and null if
  /// the device cannot build it.
  Graph* find_same(Backend& backend, std::span<const GraphNode> nodes);
  /// A graph that takes any kernels, for a chain on one stream whose length is a power of two. Null
  /// the first few times that one of that length is needed.
  Graph* find_chain(Backend& backend, std::span<const GraphNode> nodes);
  /// For how many calls in a row find_same() has met a new shape.
  [[nodiscard]] unsigned new_shapes() const { return new_shapes_; }
  void clear() { *this = GraphCache(expects_repeats_); }

 private:
  using Shape = std::vector<std::uintptr_t, RecyclingAllocator<std::uintptr_t>>;
  struct Entry {
    Shape shape;
    std::unique_ptr<Graph> graph;
  };
  using Entries = std::list<Entry>;  // The most recently used first.

  /// Building is paid for by kernels that have been sent, at this many for each node. That bounds
  /// its cost when shapes come back only by chance.
  static constexpr std::size_t price_of_node = 32, most_credit = 2048 * price_of_node;

  Entry* look_up(Entries& entries);
  Graph* build(Entries& entries, Backend& backend, std::span<const GraphNode> nodes);

  bool expects_repeats_;
  Shape shape_;  // The one that is being looked for.
  Entries same_, chains_;
  std::array<std::size_t, 64> hashes_{};  // Of the last shapes that had no graph.
  std::size_t next_hash_ = 0, credit_;
  unsigned new_shapes_ = 0;
  std::array<std::uint8_t, 7> chains_needed_{};  // By the logarithm of the length.
};

}  // namespace runnel::detail
