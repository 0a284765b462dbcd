#pragma once

#include <map>
#include <mutex>

#include "backend/backend.hpp"
#include "core/locks.hpp"

namespace runnel::detail {

/// What the host and the emulated devices share: memory that the CPU can address.
class CpuBackend : public Backend {
 public:
  using Backend::Backend;

  bool adopt(Stream& /*stream*/, NativeStream /*native*/) override { return false; }
  void check_borrowed(NativeStream native) override;
  std::unique_ptr<Graph> make_graph(std::span<const GraphNode> nodes) override;
  std::unique_ptr<SideStream> make_side_stream() override;

  void* allocate(std::size_t bytes) override;
  void free(void* memory, std::size_t bytes) noexcept override;
  [[nodiscard]] std::size_t free_bytes() override;
  [[nodiscard]] bool holds(const void* address) override;

 private:
  std::atomic<std::size_t> allocated_ = 0;
  Mutex mutex_;
  // Each allocation's size, by its address.
  std::map<std::uintptr_t, std::size_t> mappings_ RUNNEL_GUARDED_BY(mutex_);
};

}  // namespace runnel::detail
