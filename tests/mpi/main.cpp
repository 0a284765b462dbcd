// The entry point of every test program that runs under an MPI launcher. With --multiple it asks
// for MPI_THREAD_MULTIPLE, and otherwise for MPI_THREAD_FUNNELED.
#include <gtest/gtest.h>
#include <mpi.h>

#include <algorithm>
#include <string_view>

#include "support/missing_device.hpp"

int main(int argc, char** argv) {
  if (device_is_missing()) return skipped_status;

  const bool multiple = std::count(argv, argv + argc, std::string_view("--multiple")) > 0;
  int provided = 0;
  int rank = 0;
  MPI_Init_thread(&argc, &argv, multiple ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  GTEST_FLAG_SET(brief, rank != 0);
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
