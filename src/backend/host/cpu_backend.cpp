#include "backend/host/cpu_backend.hpp"

#include <sys/mman.h>

#include <cstring>
#include <vector>

#include "core/errors.hpp"

namespace runnel::detail {
namespace {

/// Like a GPU's graph, it runs the edges that it was made with and refuses other kernels, so that a
/// wrong match shows here too.
class CpuGraph final : public Graph {
 public:
  explicit CpuGraph(std::span<const GraphNode> nodes) {
    for (const GraphNode& node : nodes) nodes_.push_back({{node.after.begin(), node.after.end()}});
  }

  void enqueue(std::span<const GraphNode> nodes) override {
    if (!std::ranges::equal(nodes, nodes_, std::ranges::equal, &GraphNode::after, &Node::after)) {
      throw_error(ErrorCode::invalid_argument, "the graph was made with other edges");
    }
    for (std::size_t index = 0; index < nodes.size(); ++index) {
      const GraphNode& node = nodes[index];
      nodes_[index].event = node.command->event;
      for (const std::uint32_t before : nodes_[index].after) {
        if (nodes[before].stream != node.stream) node.stream->wait(nodes_[before].event);
      }
      node.stream->enqueue(*node.command);
    }
  }

 private:
  struct Node {
    std::vector<std::uint32_t> after;
    Event event = {};  // A copy, since an enqueued command may be gone at any moment.
  };
  std::vector<Node> nodes_;
};

class CpuSideStream final : public SideStream {
 public:
  [[nodiscard]] NativeStream native() const override { return nullptr; }
  void synchronize() override {}
  void copy(void* to, const void* from, std::size_t bytes) override {
    if (bytes > 0) std::memcpy(to, from, bytes);
  }
  void run(const std::function<void()>& work) override { work(); }
};

}  // namespace

void CpuBackend::check_borrowed(NativeStream native) {
  if (native != nullptr) {
    throw_error(ErrorCode::invalid_argument,
                "Queue::borrow: only a GPU has native streams; pass null for any other");
  }
}

std::unique_ptr<Graph> CpuBackend::make_graph(std::span<const GraphNode> nodes) {
  return std::make_unique<CpuGraph>(nodes);
}

std::unique_ptr<SideStream> CpuBackend::make_side_stream() {
  return std::make_unique<CpuSideStream>();
}

void* CpuBackend::allocate(std::size_t bytes) {
  if (bytes > free_bytes()) return nullptr;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return nullptr;  // NOLINT(performance-no-int-to-ptr)
  madvise(memory, bytes, MADV_HUGEPAGE);
  allocated_ += bytes;
  const Guard guard(mutex_);
  mappings_[reinterpret_cast<std::uintptr_t>(memory)] = bytes;
  return memory;
}

void CpuBackend::free(void* memory, std::size_t bytes) noexcept {
  {
    const Guard guard(mutex_);
    mappings_.erase(reinterpret_cast<std::uintptr_t>(memory));
  }
  munmap(memory, bytes);
  allocated_ -= bytes;
}

bool CpuBackend::holds(const void* address) {
  const auto place = reinterpret_cast<std::uintptr_t>(address);
  const Guard guard(mutex_);
  const auto next = mappings_.upper_bound(place);
  return next != mappings_.begin() && place - std::prev(next)->first < std::prev(next)->second;
}

std::size_t CpuBackend::free_bytes() {
  return memory_bytes() - std::min(allocated_.load(), memory_bytes());
}

}  // namespace runnel::detail
