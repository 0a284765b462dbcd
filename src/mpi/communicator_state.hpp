#pragma once

#include <atomic>
#include <cstdint>

#include "runnel/mpi/communicator.hpp"

namespace runnel::detail {

/// What the copies of a Communicator share.
class CommunicatorState {
 public:
  explicit CommunicatorState(MPI_Comm ranks);
  CommunicatorState(const CommunicatorState&) = delete;
  CommunicatorState& operator=(const CommunicatorState&) = delete;
  ~CommunicatorState();

  static CommunicatorState& of(const mpi::Communicator& ranks) { return *ranks.state_; }

  int rank = 0, size = 0;
  MPI_Comm setup = MPI_COMM_NULL;  ///< For the blocking steps of collectives.hpp.
  unsigned deliveries = 0;         ///< The calls of deliver() so far.
  std::atomic<std::uint64_t> bytes_sent = 0;
};

}  // namespace runnel::detail
