#include "backend/cuda/cuda_graph.hpp"

#include <algorithm>

#include "core/small_vector.hpp"
#include "runnel/error.hpp"

namespace runnel::detail {
namespace {

CudaStream& stream_of(const GraphNode& node) { return static_cast<CudaStream&>(*node.stream); }

CUDA_KERNEL_NODE_PARAMS parameters_of(KernelLaunch& launch) {
  return {launch.function,        launch.grid, 1, 1, launch.block, 1, 1, launch.shared_bytes,
          launch.arguments.data()};
}

}  // namespace

CudaGraph::CudaGraph(Context& context, std::span<const GraphNode> nodes) : context_(context) {
  try {
    build(nodes);
  } catch (...) {
    destroy();
    throw;
  }
}

CudaGraph::~CudaGraph() { destroy(); }

void CudaGraph::destroy() noexcept {
  const Context::RelaxedScope scope(context_);
  // The driver lets a launch in flight finish first.
  if (executable_ != nullptr) context_.api.cuGraphExecDestroy(executable_);
  if (graph_ != nullptr) context_.api.cuGraphDestroy(graph_);
}

void CudaGraph::build(std::span<const GraphNode> nodes) {
  const Context::RelaxedScope scope(context_);
  context_.check(context_.api.cuGraphCreate(&graph_, 0), "creating a graph");
  std::vector<KernelLaunch::Footprint> footprints;
  for (const GraphNode& node : nodes) {
    KernelLaunch launch(context_, *node.command);
    const bool overlap = context_.api.can_overlap_in_graphs() && node.after.size() == 1 &&
                         launch.may_overlap(footprints[node.after[0]]);
    std::vector<CUgraphNode> after;
    for (const std::uint32_t index : node.after) after.push_back(nodes_[index]);
    const CUDA_KERNEL_NODE_PARAMS parameters = parameters_of(launch);
    context_.check(context_.api.cuGraphAddKernelNode(&nodes_.emplace_back(), graph_, after.data(),
                                                     overlap ? 0 : after.size(), &parameters),
                   "building a graph");
    if (overlap) {
      context_.check(context_.api.add_overlapped_edge(graph_, after[0], nodes_.back()),
                     "building a graph");
    }
    starts_early_.push_back(overlap);
    footprints.push_back(launch.footprint);
  }
  context_.check(context_.api.cuGraphInstantiateWithFlags(&executable_, graph_, 0),
                 "instantiating a graph");
}

void CudaGraph::enqueue(std::span<const GraphNode> nodes) {
  struct Member {
    CudaStream* stream;
    std::uint64_t last;
  };
  SmallVector<Member, 8> members;
  const Context::Scope scope(context_);
  // Every kernel is patched, since each carries its own number.
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    const Command& command = *nodes[index].command;
    CudaStream& stream = stream_of(nodes[index]);
    KernelLaunch launch(context_, command);
    if (starts_early_[index] && !launch.waits_for_predecessor) {
      throw Error(ErrorCode::unsupported, "this node needs a kernel that waits by itself");
    }
    stream.equip(launch, command);
    const CUDA_KERNEL_NODE_PARAMS parameters = parameters_of(launch);
    context_.check(
        context_.api.cuGraphExecKernelNodeSetParams(executable_, nodes_[index], &parameters),
        "patching a graph");
    Member* member = std::find_if(members.begin(), members.end(),
                                  [&](const Member& known) { return known.stream == &stream; });
    if (member == members.end()) {
      members.push_back({&stream, number_of(command.event)});
    } else {
      member->last = number_of(command.event);
    }
  }
  CudaStream& leader = *members[0].stream;
  const std::span<const Member> others(members.begin() + 1, members.end());
  for (const Member& other : others) leader.follow(*other.stream);
  leader.launch_graph(executable_, members[0].last);
  for (const Member& other : others) other.stream->rejoin(leader, other.last);
}

}  // namespace runnel::detail
