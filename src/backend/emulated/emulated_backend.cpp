#include "backend/emulated/emulated_backend.hpp"

#include "backend/emulated/emulated_stream.hpp"
#include "backend/emulated/faults.hpp"
#include "core/known_settings.hpp"

namespace runnel::detail {
namespace {

class EmulatedGraph final : public Graph {
 public:
  explicit EmulatedGraph(std::unique_ptr<Graph> graph) : graph_(std::move(graph)) {}

  void enqueue(std::span<const GraphNode> nodes) override {
    count_call("launching a graph");
    const WithinCall whole;
    graph_->enqueue(nodes);
  }

 private:
  std::unique_ptr<Graph> graph_;
};

class EmulatedSideStream final : public SideStream {
 public:
  explicit EmulatedSideStream(std::unique_ptr<SideStream> stream) : stream_(std::move(stream)) {}

  [[nodiscard]] NativeStream native() const override { return nullptr; }
  void synchronize() override { count_call("waiting for a stream"); }
  void copy(void* to, const void* from, std::size_t bytes) override {
    count_call("copying");
    stream_->copy(to, from, bytes);
  }
  void run(const std::function<void()>& work) override { work(); }

 private:
  std::unique_ptr<SideStream> stream_;
};

}  // namespace

EmulatedBackend::EmulatedBackend(Device device)
    : CpuBackend({.runs_on_cpu = true, .poisons_overwrites = true, .checks_teams = true}, capacity),
      next_seed_(setting::emulated_seed().value_or(0) * 1000003 +
                 static_cast<std::uint64_t>(device.ordinal()) * 1009) {}

std::unique_ptr<Stream> EmulatedBackend::make_stream(Timeline& timeline, StreamOptions options) {
  count_call("creating a stream");
  if (options.kind == StreamOptions::Kind::exclusive) ++counters().streams_created;
  return std::make_unique<EmulatedStream>(timeline, next_seed_++);
}

std::unique_ptr<Graph> EmulatedBackend::make_graph(std::span<const GraphNode> nodes) {
  count_call("building a graph");
  return std::make_unique<EmulatedGraph>(CpuBackend::make_graph(nodes));
}

std::unique_ptr<SideStream> EmulatedBackend::make_side_stream() {
  count_call("creating a stream");
  return std::make_unique<EmulatedSideStream>(CpuBackend::make_side_stream());
}

void* EmulatedBackend::allocate(std::size_t bytes) {
  count_call("allocating memory");
  return allocation_is_to_fail() ? nullptr : CpuBackend::allocate(bytes);
}

}  // namespace runnel::detail
