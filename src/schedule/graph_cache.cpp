#include "schedule/graph_cache.hpp"

#include <algorithm>
#include <utility>

namespace runnel::detail {

Graph* GraphCache::find(Backend& backend, std::span<const GraphNode> nodes) {
  constexpr std::size_t most_shapes = 32;
  // The launches of one graph run one after another, so streams do not share one.
  shape_.assign(1, reinterpret_cast<std::uintptr_t>(nodes[0].stream));
  for (const GraphNode& node : nodes) {
    shape_.push_back(reinterpret_cast<std::uintptr_t>(node.command->as<Kernel>().code));
    shape_.push_back(node.after.size());
    shape_.insert(shape_.end(), node.after.begin(), node.after.end());
  }
  const auto found = std::find_if(entries_.begin(), entries_.end(),
                                  [this](const Entry& entry) { return entry.shape == shape_; });
  if (found == entries_.end()) {
    if (entries_.size() == most_shapes) entries_.pop_back();
    entries_.push_front({shape_});
    return nullptr;
  }
  entries_.splice(entries_.begin(), entries_, found);
  if (std::exchange(found->tried, true)) return found->graph.get();
  try {
    found->graph = backend.make_graph(nodes);
  } catch (const Error&) {
    return nullptr;  // Launched one by one, the kernel at fault fails under its own name.
  }
  return found->graph.get();
}

}  // namespace runnel::detail
