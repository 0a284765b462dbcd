#pragma once

#include <vector>

#include "backend/cuda/cuda_stream.hpp"

namespace runnel::detail {

/// It is launched on its first node's stream. Any other streams are joined to that one before it
/// and fork from it afterwards.
class CudaGraph final : public Graph {
 public:
  CudaGraph(Context& context, std::span<const GraphNode> nodes);
  CudaGraph(const CudaGraph&) = delete;
  CudaGraph& operator=(const CudaGraph&) = delete;
  ~CudaGraph() override;

  void enqueue(std::span<const GraphNode> nodes) override;

 private:
  void build(std::span<const GraphNode> nodes);
  void destroy() noexcept;

  Context& context_;
  CUgraph graph_ = nullptr;  // Kept, since its nodes name what to patch.
  CUgraphExec executable_ = nullptr;
  std::vector<CUgraphNode> nodes_;
  std::vector<bool> starts_early_;  // Whether each node may start before its predecessor has ended.
};

}  // namespace runnel::detail
