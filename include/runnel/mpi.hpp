// Runnel across the ranks of an MPI program. Link Runnel::mpi.
#pragma once

#include "runnel/mpi/communicator.hpp"
#include "runnel/mpi/partitioning.hpp"
