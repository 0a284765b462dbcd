// The cases of runnel-bench that start runnel-bench-ranks under the MPI launcher.
#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "harness/case.hpp"

namespace bench {
namespace {

Measurement launch(const char* device, const char* run, int size) {
  const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  setenv("BENCH_RANKS", (folder / "runnel-bench-ranks").c_str(), 1);
  setenv("RUNNEL_DEVICE", device, 1);
  const std::string command =
      fmt::format("{} 2 \"$BENCH_RANKS\" {} {}", RUNNEL_BENCH_LAUNCHER, run, size);
  std::FILE* const output = popen(command.c_str(), "r");
  require(output != nullptr, "the MPI launcher starts");
  Measurement measured{};
  const int read = std::fscanf(output, "%lf %lf", &measured.runnel, &measured.baseline);
  require(pclose(output) == 0 && read == 2, command + " succeeds");
  return measured;
}

Case exchange(const char* name, Needs needs, int ghosts) {
  const bool gpu = needs == Needs::gpu;
  return {name,
          "us",
          1.15,
          fmt::format("an update of {} doubles each way between two ranks {}; by hand, {}", ghosts,
                      gpu ? "with GPUs" : "on the host",
                      gpu ? "a kernel packs into pinned memory, and a copy follows MPI_Waitall"
                          : "a loop packs, and MPI_Irecv writes the ghosts in place"),
          needs,
          [=] { return launch(gpu ? "auto" : "host", "exchange", ghosts); }};
}

const Registration registration({
    exchange("halo.exchange.small", Needs::gpu, 1'000),
    exchange("halo.exchange.large", Needs::gpu, 1'000'000),
    exchange("halo.exchange.host.small", Needs::host, 1'000),
    exchange("halo.exchange.host.large", Needs::host, 1'000'000),
    {"migrate.bulk", "ms", 1.2,
     "planning and moving 1e6 elements of 32 bytes on each of two ranks, half of which leave; by "
     "hand, packing and MPI_Alltoallv",
     Needs::host, [] { return launch("host", "bulk", 1'000'000); }},
    {"migrate.bulk.memory", "MB", 1.5, "what one such migration adds to a rank's peak of memory",
     Needs::host, [] { return launch("host", "memory", 1'000'000); }},
    {"migrate.few", "ms", 1.3, "the same where 1% leave; by hand, MPI_Isend and MPI_Irecv",
     Needs::host, [] { return launch("host", "few", 1'000'000); }},
    {"grid.exchange.host", "us", 1.15,
     "two layers of ghosts around 128 cubed on each of two ranks; by hand, whole planes in place",
     Needs::host, [] { return launch("host", "grid", 128); }},
    {"grid.exchange", "us", 1.15,
     "the same with GPUs; by hand, the planes pass through pinned memory", Needs::gpu,
     [] { return launch("auto", "grid", 128); }},
});

}  // namespace
}  // namespace bench
