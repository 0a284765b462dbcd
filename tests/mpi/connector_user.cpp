// A program that uses MPI and Runnel, but not Runnel::mpi, under a connector that needs MPI.
//   test-mpi-connector [--early]
#include <mpi.h>

#include "runnel/runnel.hpp"

int main(int argc, char** /*argv*/) {
  const runnel::Queue queue;
  const runnel::Array<int> values(4);
  if (argc > 1) queue.fill(values, 1);  // The connector is then loaded before MPI runs.
  MPI_Init(nullptr, nullptr);
  queue.fill(values, 2);
  MPI_Finalize();
  queue.fill(values, 3);
  return values.host_read()[0] == 3 ? 0 : 1;
}
