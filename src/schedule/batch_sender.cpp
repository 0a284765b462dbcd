#include "schedule/batch_sender.hpp"

#include <algorithm>
#include <bit>

#include "schedule/observer.hpp"

namespace runnel::detail {

void BatchSender::list_nodes(const GatheredKernels& all, Nodes nodes) {
  graph_nodes_.clear();
  for (std::uint32_t index = 0; index < nodes.size(); ++index) {
    // The batch of one lane is a chain, so any part of it has the edges of its beginning.
    graph_nodes_.push_back({nodes[index].work, &nodes[index].sink->stream(), all.edges_of(index)});
  }
}

/// Returns false if it has sent none of them.
bool BatchSender::send_as_graph(const GatheredKernels& all, Nodes nodes, Match match) {
  const auto has_failed = [](const auto& node) { return node.work->check_failure(); };
  if (graph_nodes_.size() < 2 || std::ranges::any_of(nodes, has_failed)) return false;
  try {
    Graph* graph = match == Match::any_chain ? graphs_.find_chain(backend_, graph_nodes_)
                                             : graphs_.find_same(backend_, graph_nodes_);
    if (graph == nullptr || !graph->is_ready()) return false;
    for (const auto& node : nodes) {
      for (const Dependency& dependency : node.work->dependencies) {
        if (has_reached(Stage::released, dependency.event))
          node.sink->order_after(dependency.event);
      }
    }
    const auto is_observed = [](const auto& node) { return node.work->observed; };
    if (backend_.runs_on_cpu() || std::ranges::none_of(nodes, is_observed)) {
      graph->enqueue(graph_nodes_);
    } else if (!enqueue_observed(*graph, graph_nodes_)) {
      return false;
    }
  } catch (const std::exception&) {
    return false;  // Launched one by one, the kernel at fault fails under its own name.
  }
  backend_.counters().replayed_launches += nodes.size();
  for (const auto& member : all.members) {
    const auto& last = all.members.size() == 1 ? nodes.back() : nodes[member.nodes.back()];
    member.sink->timeline().release(last.number);
  }
  return true;
}

bool BatchSender::send_with(const GatheredKernels& kernels, const Passenger& passenger,
                            std::size_t place) noexcept {
  list_nodes(kernels, kernels.nodes);
  // The chain gets one more link, and the kernels from that place on move along it.
  const auto last = static_cast<std::uint32_t>(graph_nodes_.size() - 1);
  graph_nodes_.push_back({nullptr, graph_nodes_[0].stream, {&last, 1}});
  for (std::size_t index = last + 1; index > place; --index) {
    graph_nodes_[index].command = graph_nodes_[index - 1].command;
  }
  graph_nodes_[place + 1].passenger = &passenger;
  return send_as_graph(kernels, kernels.nodes, Match::same_shape);
}

void BatchSender::send(const GatheredKernels& kernels) noexcept {
  list_nodes(kernels, kernels.nodes);
  if (send_as_graph(kernels, kernels.nodes, Match::same_shape)) return;
  const std::size_t longest = kernels.members.size() == 1 ? GraphCache::longest_chain : 1;
  for (Nodes rest = kernels.nodes; !rest.empty();) {
    const std::span part = rest.first(std::min(std::bit_floor(rest.size()), longest));
    rest = rest.subspan(part.size());
    list_nodes(kernels, part);
    if (send_as_graph(kernels, part, Match::any_chain)) continue;
    for (const auto& node : part) {
      node.work->check_failure();
      node.sink->launch(*node.work);
      node.sink->timeline().release(node.number);
    }
  }
}

}  // namespace runnel::detail
