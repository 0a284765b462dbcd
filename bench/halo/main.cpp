// runnel-bench-ranks: the benchmarks that run under an MPI launcher.
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

#include "halo/runs.hpp"

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  try {
    const runnel::mpi::Communicator ranks(MPI_COMM_WORLD);
    const runnel::Index size = argc == 3 ? std::strtoll(argv[2], nullptr, 10) : 0;
    const std::string_view run = size > 1 ? argv[1] : "";
    if (run == "exchange") {
      bench::time_exchange(ranks, size);
    } else if (run == "bulk" || run == "few" || run == "memory") {
      using enum bench::MigrationRun;
      bench::time_migration(ranks, size, run == "bulk" ? bulk : run == "few" ? few : bulk_memory);
    } else if (run == "grid") {
      bench::time_grid(ranks, size);
    } else if (run == "halo") {
      bench::scale_halo(ranks, size);
    } else if (run == "image") {
      bench::scale_image(ranks, size);
    } else {
      throw std::invalid_argument(
          "expected exchange GHOSTS, bulk COUNT, few COUNT, memory COUNT, grid EDGE, halo EDGE or "
          "image POINTS");
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "runnel-bench-ranks: %s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
