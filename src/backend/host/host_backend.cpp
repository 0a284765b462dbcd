#include "backend/host/host_backend.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <fstream>

#include "backend/host/worker_pool.hpp"
#include "core/waiting.hpp"

namespace runnel::detail {
namespace {

std::size_t physical_memory() {
  return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
}

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "CPU";
}

}  // namespace

void HostStream::wait(Event event) { await(Stage::done, event); }

HostBackend::HostBackend()
    : CpuBackend({.has_streams = false, .runs_on_cpu = true}, physical_memory()) {}

std::unique_ptr<Stream> HostBackend::make_stream(Timeline& /*timeline*/,
                                                 StreamOptions /*options*/) {
  return std::make_unique<HostStream>();
}

DeviceInfo host_info() {
  const int workers = WorkerPool::configured_size();
  return {fmt::format("{}, {} worker{}", processor_name(), workers, workers == 1 ? "" : "s"),
          physical_memory()};
}

}  // namespace runnel::detail
