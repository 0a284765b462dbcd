// Runnel across the ranks of an MPI program. Link Runnel::mpi.
#pragma once

#include "runnel/mpi/all_reduce.hpp"
#include "runnel/mpi/coloring.hpp"
#include "runnel/mpi/communicator.hpp"
#include "runnel/mpi/grid.hpp"
#include "runnel/mpi/halo.hpp"
#include "runnel/mpi/migration.hpp"
#include "runnel/mpi/ownership.hpp"
#include "runnel/mpi/partitioning.hpp"
