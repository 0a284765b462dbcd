#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <vector>

#include "backend/backend.hpp"

namespace runnel::detail {

/// The graphs for the last few shapes of step. A shape is the kernels and their edges.
class GraphCache {
 public:
  /// Null the first time that a shape is seen, since building a graph costs several launches for
  /// each kernel, and null if the device cannot build it.
  Graph* find(Backend& backend, std::span<const GraphNode> nodes);
  void clear() { entries_.clear(); }

 private:
  struct Entry {
    std::vector<std::uintptr_t> shape;
    std::unique_ptr<Graph> graph = nullptr;
    bool tried = false;
  };

  std::list<Entry> entries_;  // The most recently used first.
  std::vector<std::uintptr_t> shape_;
};

}  // namespace runnel::detail
