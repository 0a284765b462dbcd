#include "schedule/batch.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "schedule/observer.hpp"

namespace runnel::detail {

void Batch::forget_graphs() {
  const Guard guard(mutex_);
  graphs_.clear();
  new_shapes_ = 0;
}

Batch::Member* Batch::member_for(const Timeline* timeline) {
  for (Member& member : members_) {
    if (&member.sink->timeline() == timeline) return &member;
  }
  return nullptr;
}

std::span<const std::uint32_t> Batch::edges_of(std::uint32_t node) {
  return std::span(edges_).subspan(nodes_[node].first_edge, nodes_[node].edges);
}

/// A graph waits for other streams before its first kernel, which must not wait for what only a
/// later one needs.
bool Batch::would_delay_others(const Sink& sink, const Work& work) {
  if (nodes_.empty()) return false;
  for (const Dependency& dependency : work.dependencies) {
    const Event event = dependency.event;
    if (sink.is_ordered_after(event) || member_for(timeline_of(event)) != nullptr) continue;
    if (!poll_done(event)) return true;
  }
  return false;
}

void Batch::add_node(Member& member, Work& work) {
  SmallVector<std::uint32_t, 8> after;
  if (!member.nodes.empty()) after.push_back(member.nodes.back());
  for (const Dependency& dependency : work.dependencies) {
    if (timeline_of(dependency.event) == timeline_of(work.event)) continue;
    const Member* other = member_for(timeline_of(dependency.event));
    if (other == nullptr) continue;
    const std::uint64_t place = number_of(dependency.event) - other->first_number;
    if (place < other->nodes.size()) after.push_back(other->nodes[place]);
  }
  std::sort(after.begin(), after.end());
  after.truncate(std::unique(after.begin(), after.end()));

  // Only a kernel with a single edge can overlap, so edges that others imply are left out.
  const auto first_edge = static_cast<std::uint32_t>(edges_.size());
  for (const std::uint32_t* edge = after.begin(); edge != after.end(); ++edge) {
    const auto implies = [&](std::uint32_t later) RUNNEL_REQUIRES(mutex_) {
      return nodes_[later].sink == nodes_[*edge].sink ||
             std::ranges::binary_search(edges_of(later), *edge);
    };
    if (std::none_of(edge + 1, std::as_const(after).end(), implies)) edges_.push_back(*edge);
  }
  member.nodes.push_back(static_cast<std::uint32_t>(nodes_.size()));
  nodes_.push_back({&work, member.sink, number_of(work.event), first_edge,
                    static_cast<std::uint32_t>(edges_.size()) - first_edge});
}

void Batch::add(Sink& sink, Work& work, SentWork& sent) noexcept {
  constexpr std::size_t most_nodes = 1024;
  Timeline& timeline = sink.timeline();
  const std::uint64_t number = number_of(work.event);
  const bool is_last = work.next == nullptr;
  const Guard guard(mutex_);
  if (would_delay_others(sink, work)) send_all(sent);
  Member* member = member_for(&timeline);
  if (member == nullptr) {
    member = &members_.emplace_back(Member{&sink, number});
    timeline.set_gatherer(this);
  }
  add_node(*member, work);
  timeline.set_last_gathered(number);
  // Another thread may have demanded the work before it was here to be flushed. A demand for later
  // work can wait while the owner is on its way there.
  const std::uint64_t demanded = timeline.demanded();
  const bool is_due = demanded >= member->first_number && (demanded <= number || is_last);
  if (is_due || nodes_.size() == most_nodes) send_all(sent);
}

void Batch::flush(SentWork& sent) noexcept {
  const Guard guard(mutex_);
  send_all(sent);
}

/// Fills graph_nodes_ too.
Graph* Batch::find_graph(std::span<const Node> nodes, Match match) {
  graph_nodes_.clear();
  for (std::uint32_t index = 0; index < nodes.size(); ++index) {
    // The batch of one lane is a chain, so any part of it has the edges of its beginning.
    graph_nodes_.push_back({nodes[index].work, &nodes[index].sink->stream(), edges_of(index)});
  }
  if (match == Match::any_chain) return graphs_.find_chain(backend_, graph_nodes_);
  Graph* const graph = graphs_.find_same(backend_, graph_nodes_);
  new_shapes_.store(graphs_.new_shapes(), std::memory_order_relaxed);
  return graph;
}

/// Returns false if it has sent none of them.
bool Batch::send_as_graph(std::span<const Node> nodes, Match match) {
  const auto has_failed = [](const Node& node) { return node.work->check_failure(); };
  if (nodes.size() < 2 || std::ranges::any_of(nodes, has_failed)) return false;
  try {
    Graph* graph = find_graph(nodes, match);
    if (graph == nullptr) return false;
    for (const Node& node : nodes) {
      for (const Dependency& dependency : node.work->dependencies) {
        if (has_reached(Stage::released, dependency.event))
          node.sink->order_after(dependency.event);
      }
    }
    const auto is_observed = [](const Node& node) { return node.work->observed; };
    if (backend_.runs_on_cpu() || std::ranges::none_of(nodes, is_observed)) {
      graph->enqueue(graph_nodes_);
    } else if (!enqueue_observed(*graph, graph_nodes_)) {
      return false;
    }
  } catch (const std::exception&) {
    return false;  // Launched one by one, the kernel at fault fails under its own name.
  }
  backend_.counters().replayed_launches += nodes.size();
  for (Member& member : members_) {
    const Node& last = members_.size() == 1 ? nodes.back() : nodes[member.nodes.back()];
    member.sink->timeline().release(last.number);
  }
  return true;
}

void Batch::send_in_parts() {
  const std::size_t longest = members_.size() == 1 ? GraphCache::longest_chain : 1;
  for (std::span<const Node> rest = nodes_; !rest.empty();) {
    const std::span part = rest.first(std::min(std::bit_floor(rest.size()), longest));
    rest = rest.subspan(part.size());
    if (send_as_graph(part, Match::any_chain)) continue;
    for (const Node& node : part) {
      node.work->check_failure();
      node.sink->launch(*node.work);
      node.sink->timeline().release(node.number);
    }
  }
}

void Batch::send_all(SentWork& sent) noexcept {
  if (!send_as_graph(nodes_, Match::same_shape)) send_in_parts();
  if (!backend_.runs_on_cpu()) {
    for (const Node& node : nodes_) sent.add(*node.work);
  }
  // From here on, the lanes' owners may use their sinks without the mutex.
  for (const Member& member : members_) member.sink->timeline().set_gatherer(nullptr);
  nodes_.clear();
  edges_.clear();
  members_.clear();
}

}  // namespace runnel::detail
