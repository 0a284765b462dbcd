#include "schedule/batch.hpp"

#include <algorithm>
#include <utility>

#include "schedule/observer.hpp"

namespace runnel::detail {

void Batch::forget_graphs() {
  const Guard guard(mutex_);
  graphs_.clear();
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
  const Guard guard(mutex_);
  if (would_delay_others(sink, work)) send_all(sent);
  Member* member = member_for(&timeline);
  if (member == nullptr) {
    member = &members_.emplace_back(Member{&sink, number});
    timeline.set_gatherer(this);
  }
  add_node(*member, work);
  timeline.set_last_gathered(number);
  // Another thread may have demanded the work before it was here to be flushed.
  if (timeline.demanded() >= member->first_number || nodes_.size() == most_nodes) send_all(sent);
}

void Batch::flush(SentWork& sent) noexcept {
  const Guard guard(mutex_);
  send_all(sent);
}

bool Batch::enqueue_as_graph() {
  if (nodes_.size() < 2) return false;
  graph_nodes_.clear();
  for (std::uint32_t index = 0; index < nodes_.size(); ++index) {
    if (nodes_[index].work->check_failure()) return false;
    graph_nodes_.push_back({nodes_[index].work, &nodes_[index].sink->stream(), edges_of(index)});
  }
  try {
    Graph* graph = graphs_.find(backend_, graph_nodes_);
    if (graph == nullptr) return false;
    for (const Node& node : nodes_) {
      for (const Dependency& dependency : node.work->dependencies) {
        if (has_reached(Stage::released, dependency.event))
          node.sink->order_after(dependency.event);
      }
    }
    const auto is_observed = [](const Node& node) { return node.work->observed; };
    if (backend_.runs_on_cpu() || std::ranges::none_of(nodes_, is_observed)) {
      graph->enqueue(graph_nodes_);
    } else if (!enqueue_observed(*graph, graph_nodes_)) {
      return false;
    }
  } catch (const std::exception&) {
    return false;  // Launched one by one, the kernel at fault fails under its own name.
  }
  backend_.counters().replayed_launches += nodes_.size();
  for (Member& member : members_) {
    member.sink->timeline().release(nodes_[member.nodes.back()].number);
  }
  return true;
}

void Batch::send_all(SentWork& sent) noexcept {
  if (!enqueue_as_graph()) {
    for (const Node& node : nodes_) {
      node.work->check_failure();
      node.sink->launch(*node.work);
      node.sink->timeline().release(node.number);
    }
  }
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
