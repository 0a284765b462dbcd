#pragma once

#include <vector>

#include "backend/gpu/gpu_stream.hpp"

namespace runnel::detail {

/// It is launched on its first node's stream. Any other streams are joined to that one before it
/// and fork from it afterwards.
///
/// CUDA lets one executable be patched while its earlier launches are pending. HIP does not promise
/// that, so there a few take turns, and each is patched only after its last launch has ended.
class GpuGraph final : public Graph {
 public:
  GpuGraph(Context& context, std::span<const GraphNode> nodes);
  GpuGraph(const GpuGraph&) = delete;
  GpuGraph& operator=(const GpuGraph&) = delete;
  ~GpuGraph() override;

  [[nodiscard]] bool is_ready() override;
  void enqueue(std::span<const GraphNode> nodes) override;

 private:
  struct Executable {
    NativeExecutable* native = nullptr;
    std::uint64_t last = 0;  ///< The leader's last number in its latest launch.
    std::size_t patches = 0;
  };

  void build(std::span<const GraphNode> nodes);
  void destroy() noexcept;
  Executable instantiate();
  bool can_patch_oldest();
  /// Moves one that may be patched to the end of the list.
  Executable& take_executable();

  Context& context_;
  GpuStream& leader_;
  NativeGraph* graph_ = nullptr;         // Kept, since its nodes name what to patch.
  std::vector<Executable> executables_;  // In the order of their latest launches.
  std::vector<NativeNode*> nodes_;
  std::vector<bool> starts_early_;  // Whether each node may start before its predecessor has ended.
};

}  // namespace runnel::detail
