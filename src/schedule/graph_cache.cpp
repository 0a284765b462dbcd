#include "schedule/graph_cache.hpp"

#include <algorithm>
#include <bit>
#include <string_view>

namespace runnel::detail {

GraphCache::Entry* GraphCache::look_up(Entries& entries) {
  const auto found = std::ranges::find(entries, shape_, &Entry::shape);
  if (found == entries.end()) return nullptr;
  entries.splice(entries.begin(), entries, found);
  return &*found;
}

Graph* GraphCache::build(Entries& entries, Backend& backend, std::span<const GraphNode> nodes) {
  constexpr std::size_t most_entries = 32;
  if (entries.size() == most_entries) entries.pop_back();
  // The entry stays if the building throws, so that it is not tried again.
  entries.push_front({shape_, nullptr});
  entries.front().graph = backend.make_graph(nodes);
  return entries.front().graph.get();
}

Graph* GraphCache::find_same(Backend& backend, std::span<const GraphNode> nodes) {
  credit_ = std::min(credit_ + nodes.size(), most_credit);
  // The launches of one graph run one after another, so streams do not share one.
  shape_.assign(1, reinterpret_cast<std::uintptr_t>(nodes[0].stream));
  for (const GraphNode& node : nodes) {
    shape_.push_back(reinterpret_cast<std::uintptr_t>(node.command->as<Kernel>().code));
    shape_.push_back(node.after.size());
    for (const std::uint32_t before : node.after) shape_.push_back(before);
  }
  if (const Entry* known = look_up(same_)) {
    new_shapes_ = 0;
    return known->graph.get();
  }
  const std::size_t hash = std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(shape_.data()), std::span(shape_).size_bytes()});
  if (std::ranges::find(hashes_, hash) == hashes_.end()) {
    hashes_[next_hash_++ % hashes_.size()] = hash;
    ++new_shapes_;
    return nullptr;
  }
  new_shapes_ = 0;
  if (credit_ < price_of_node * nodes.size()) return nullptr;
  credit_ -= price_of_node * nodes.size();
  return build(same_, backend, nodes);
}

Graph* GraphCache::find_chain(Backend& backend, std::span<const GraphNode> nodes) {
  // A graph has a cost of its own, which a short one takes many uses to make up for.
  const std::size_t needs_before_building = 3 + (expects_repeats_ ? 0 : 32 / nodes.size());
  shape_.assign({reinterpret_cast<std::uintptr_t>(nodes[0].stream), nodes.size()});
  if (const Entry* known = look_up(chains_)) return known->graph.get();
  std::uint8_t& needed = chains_needed_[std::countr_zero(nodes.size())];
  if (needed++ < needs_before_building) return nullptr;
  needed = 0;
  return build(chains_, backend, nodes);
}

}  // namespace runnel::detail
