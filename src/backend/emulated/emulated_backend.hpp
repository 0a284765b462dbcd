#pragma once

#include "backend/host/cpu_backend.hpp"

namespace runnel::detail {

/// A device with memory and asynchronous streams of its own, on the CPU.
class EmulatedBackend final : public CpuBackend {
 public:
  static constexpr std::size_t capacity = std::size_t{8} << 30;

  explicit EmulatedBackend(Device device);
  std::unique_ptr<Stream> make_stream(Timeline& timeline, StreamOptions options) override;
  std::unique_ptr<Graph> make_graph(std::span<const GraphNode> nodes) override;
  std::unique_ptr<SideStream> make_side_stream() override;
  void* allocate(std::size_t bytes) override;

 private:
  std::atomic<std::uint64_t> next_seed_;
};

}  // namespace runnel::detail
