#include "schedule/batch.hpp"

#include <algorithm>
#include <utility>

#include "schedule/watch.hpp"

namespace runnel::detail {
namespace {

constexpr std::size_t most_nodes = 1024;

struct SpareBatches {
  std::mutex mutex;  // Guards batches.
  RecycledVector<Batch*> batches;
};

}  // namespace

Batch& Batch::take(Device device) {
  auto& spare = immortal<SpareBatches>();
  const std::lock_guard guard(spare.mutex);
  if (spare.batches.empty()) spare.batches.push_back(new Batch());
  Batch& batch = *spare.batches.back();
  spare.batches.pop_back();
  batch.device_ = device;
  return batch;
}

void Batch::give_back() {
  {
    const std::lock_guard guard(mutex_);
    graphs_.clear();
  }
  auto& spare = immortal<SpareBatches>();
  const std::lock_guard guard(spare.mutex);
  spare.batches.push_back(this);
}

Batch::Member* Batch::member_for(const Timeline* timeline) {
  const auto found = std::find_if(members_.begin(), members_.end(),
                                  [&](const Member& member) { return member.lane == timeline; });
  return found == members_.end() ? nullptr : &*found;
}

std::span<const std::uint32_t> Batch::edges_of(std::uint32_t node) const {
  return std::span(edges_).subspan(nodes_[node].first_edge, nodes_[node].edges);
}

bool Batch::can_hold(Lane& lane, Work& work) {
  if (work.kind != Command::Kind::body || work.venue != Work::Venue::stream) return false;
  const auto is_met = [&](const Dependency& dependency) {
    const Timeline& other = *timeline_of(dependency.event);
    if (&other == &lane) return true;
    if (!lane.can_wait_for(other)) return poll_done(dependency.event);
    const Member* member = member_for(&other);
    // A graph waits before its first kernel, which must not wait for what only a later one needs.
    if (member == nullptr && !nodes_.empty() && !lane.is_ordered_after(dependency.event)) {
      return poll_done(dependency.event);
    }
    return has_reached(Stage::released, dependency.event) ||
           (member != nullptr &&
            number_of(dependency.event) - member->first_number < member->nodes.size());
  };
  const Dependencies& dependencies = work.dependencies;
  const std::uint32_t before = dependencies.size();
  if (!std::all_of(dependencies.begin(), dependencies.end(), is_met)) return false;
  try {
    if (work.check_failure() || !work.prepare(false)) return false;
  } catch (...) {
    work.fail(std::current_exception());
    return false;
  }
  return std::all_of(dependencies.begin() + before, dependencies.end(), is_met);
}

void Batch::hold(Member& member, Work& work) {
  SmallVector<std::uint32_t, 8> after;
  if (member.nodes.empty()) {
    member.first_number = number_of(work.event);
  } else {
    after.push_back(member.nodes.back());
  }
  for (const Dependency& dependency : work.dependencies) {
    if (timeline_of(dependency.event) == member.lane) continue;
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
    const auto implies = [&](std::uint32_t later) {
      return nodes_[later].lane == nodes_[*edge].lane ||
             std::ranges::binary_search(edges_of(later), *edge);
    };
    if (std::none_of(edge + 1, std::as_const(after).end(), implies)) edges_.push_back(*edge);
  }
  member.nodes.push_back(static_cast<std::uint32_t>(nodes_.size()));
  nodes_.push_back({&work, member.lane, number_of(work.event), first_edge,
                    static_cast<std::uint32_t>(edges_.size()) - first_edge});
}

bool Batch::offer(const Placement& placement) {
  Lane& lane = *placement.lane;
  const std::uint64_t number = number_of(placement.event);
  std::unique_lock lock(mutex_);
  if (placement.drives) {
    members_.push_back({&lane});
    lane.set_withholder(this);
  }
  Member* member = member_for(&lane);
  if (member == nullptr) return false;

  Work* work = lane.peek();
  if (work != nullptr && number_of(work->event) == number && can_hold(lane, *work)) {
    lane.pop();
    hold(*member, *work);
    // Another thread may have come before the withholder was there to be seen.
    const bool wanted = member->nodes.size() == 1 &&
                        (lane.peek() != nullptr || lane.demanded() >= member->first_number);
    if (!wanted && nodes_.size() < most_nodes) return true;
  }
  flush(std::move(lock), &placement);
  return true;
}

void Batch::let_go() noexcept { flush(std::unique_lock(mutex_), nullptr); }

bool Batch::send_as_graph() {
  if (nodes_.size() < 2) return false;
  graph_nodes_.clear();
  for (std::uint32_t index = 0; index < nodes_.size(); ++index) {
    graph_nodes_.push_back({nodes_[index].work, &nodes_[index].lane->stream(), edges_of(index)});
  }
  try {
    Graph* graph = graphs_.find(backend_of(device_), graph_nodes_);
    if (graph == nullptr) return false;
    for (const Node& node : nodes_) {
      for (const Dependency& dependency : node.work->dependencies) {
        if (has_reached(Stage::released, dependency.event)) {
          node.lane->wait_on_stream(dependency.event);
        }
      }
    }
    const auto is_watched = [](const Node& node) { return node.work->watched; };
    if (nodes_[0].lane->runs_on_cpu() || std::ranges::none_of(nodes_, is_watched)) {
      graph->enqueue(graph_nodes_);
    } else if (!enqueue_watched(*graph, graph_nodes_)) {
      return false;
    }
  } catch (const std::exception&) {
    return false;  // Launched one by one, the kernel at fault fails under its own name.
  }
  counters_of(device_).replayed_launches += nodes_.size();
  for (Member& member : members_) {
    if (!member.nodes.empty()) member.lane->release(nodes_[member.nodes.back()].number);
  }
  return true;
}

void Batch::flush(std::unique_lock<std::mutex> lock, const Placement* own) noexcept {
  if (!send_as_graph()) {
    for (const Node& node : nodes_) {
      node.work->check_failure();
      node.lane->send(*node.work);
      node.lane->release(node.number);
    }
  }
  SmallVector<Work*, 64> sent;
  for (const Node& node : nodes_) {
    if (!node.lane->runs_on_cpu()) sent.push_back(node.work);
  }
  for (Member& member : members_) {
    member.lane->set_withholder(nullptr);
    if (own == nullptr || member.lane != own->lane) member.lane->resume();
  }
  nodes_.clear();
  edges_.clear();
  members_.clear();
  lock.unlock();

  // Both of these may run the user's code.
  if (own != nullptr) own->lane->drive(Lane::Driver::caller, number_of(own->event));
  for (Work* work : sent) work->retire();
}

}  // namespace runnel::detail
