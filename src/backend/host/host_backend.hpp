#pragma once

#include "backend/host/cpu_backend.hpp"
#include "backend/host/execute.hpp"

namespace runnel::detail {

/// Runs each command before enqueue() returns. The scheduler calls it from a worker.
class HostStream final : public Stream {
 public:
  void wait(Event event) override;
  void enqueue(Command& command) override { execute(command); }
};

class HostBackend final : public CpuBackend {
 public:
  HostBackend();
  std::unique_ptr<Stream> make_stream(Timeline& timeline, StreamOptions options) override;
};

DeviceInfo host_info();

}  // namespace runnel::detail
