#include "backend/gpu/gpu_graph.hpp"

#include <algorithm>
#include <utility>

#include "core/small_vector.hpp"
#include "runnel/error.hpp"

namespace runnel::detail {
namespace {

GpuStream& stream_of(const auto& part) { return static_cast<GpuStream&>(*part.stream); }

constexpr std::size_t most_executables = 8;

}  // namespace

GpuGraph::GpuGraph(Context& context, std::span<const GraphNode> nodes)
    : context_(context), leader_(stream_of(nodes[0])) {
  try {
    build(nodes);
  } catch (...) {
    destroy();
    throw;
  }
}

GpuGraph::~GpuGraph() { destroy(); }

void GpuGraph::destroy() noexcept {
  const Context::RelaxedScope scope(context_);
  for (const Executable& each : executables_) leader_.retire_graph(each.native, each.last);
  if (graph_ != nullptr) context_.api.destroy_graph(graph_);
}

void GpuGraph::build(std::span<const GraphNode> nodes) {
  const Context::RelaxedScope scope(context_);
  context_.check(context_.api.make_graph(&graph_), "creating a graph");
  std::vector<KernelLaunch::Footprint> footprints;
  for (const GraphNode& node : nodes) {
    KernelLaunch launch(context_, *node.command);
    const bool overlap = context_.api.add_early_edge != nullptr && node.after.size() == 1 &&
                         launch.may_overlap(footprints[node.after[0]]);
    std::vector<NativeNode*> after;
    for (const std::uint32_t index : node.after) after.push_back(nodes_[index]);
    context_.check(
        context_.api.add_node(&nodes_.emplace_back(), graph_,
                              std::span(after).first(overlap ? 0 : after.size()), launch.shape()),
        "building a graph");
    if (overlap) {
      context_.check(context_.api.add_early_edge(graph_, after[0], nodes_.back()),
                     "building a graph");
    }
    starts_early_.push_back(overlap);
    footprints.push_back(launch.footprint);
  }
  executables_.reserve(most_executables);
  executables_.push_back(instantiate());
}

GpuGraph::Executable GpuGraph::instantiate() {
  const Context::RelaxedScope scope(context_);
  Executable made;
  context_.check(context_.api.instantiate(&made.native, graph_), "instantiating a graph");
  return made;
}

bool GpuGraph::can_patch_oldest() {
  return context_.api.reuses_pending || leader_.has_passed(executables_.front().last);
}

bool GpuGraph::is_ready() { return executables_.size() < most_executables || can_patch_oldest(); }

GpuGraph::Executable& GpuGraph::take_executable() {
  if (!can_patch_oldest()) return executables_.emplace_back(instantiate());
  Executable& oldest = executables_.front();
  if (context_.api.most_patches > 0 && oldest.patches >= context_.api.most_patches) {
    const Executable worn = std::exchange(oldest, instantiate());
    const Context::RelaxedScope scope(context_);
    leader_.retire_graph(worn.native, worn.last);
  }
  std::rotate(executables_.begin(), executables_.begin() + 1, executables_.end());
  return executables_.back();
}

void GpuGraph::enqueue(std::span<const GraphNode> nodes) {
  struct Member {
    GpuStream* stream;
    std::uint64_t last;
  };
  SmallVector<Member, 8> members;
  const Passenger* passenger = nullptr;
  const Context::Scope scope(context_);
  Executable& executable = take_executable();
  executable.patches += nodes.size();
  // Every kernel is patched, since each carries its own number.
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    const Command& command = *nodes[index].command;
    GpuStream& stream = stream_of(nodes[index]);
    KernelLaunch launch(context_, command);
    if (starts_early_[index] && !launch.waits_for_predecessor) {
      throw Error(ErrorCode::unsupported, "this node needs a kernel that waits by itself");
    }
    stream.equip(launch, command);
    if (nodes[index].passenger != nullptr) {
      passenger = nodes[index].passenger;
      launch.carry(*passenger->copy, stream_of(*passenger).word_on_gpu());
    }
    context_.check(context_.api.patch_node(executable.native, nodes_[index], launch.shape()),
                   "patching a graph");
    Member* member = std::find_if(members.begin(), members.end(),
                                  [&](const Member& known) { return known.stream == &stream; });
    if (member == members.end()) {
      members.push_back({&stream, number_of(command.event)});
    } else {
      member->last = number_of(command.event);
    }
  }
  const std::span<const Member> others(members.begin() + 1, members.end());
  for (const Member& other : others) leader_.follow(*other.stream);
  leader_.launch_graph(executable.native, members[0].last);
  executable.last = members[0].last;
  for (const Member& other : others) other.stream->rejoin(leader_, other.last);
  if (passenger != nullptr) stream_of(*passenger).await_own_word(number_of(passenger->copy->event));
}

}  // namespace runnel::detail
