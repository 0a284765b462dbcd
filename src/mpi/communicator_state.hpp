#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>

#include "runnel/mpi/communicator.hpp"

namespace runnel::detail {

class Channel;

/// What the copies of a Communicator share.
class CommunicatorState : public std::enable_shared_from_this<CommunicatorState> {
 public:
  explicit CommunicatorState(MPI_Comm ranks);
  CommunicatorState(const CommunicatorState&) = delete;
  CommunicatorState& operator=(const CommunicatorState&) = delete;
  ~CommunicatorState();

  static CommunicatorState& of(const mpi::Communicator& ranks) { return *ranks.state_; }

  /// A tag on `traffic`, the same on all ranks if they ask in the same order.
  int next_tag();
  void abandon(const std::exception_ptr& cause);
  /// The same under the engine's lock. After a failed call to MPI, messages would no longer match.
  void abandon_in_channel(const std::exception_ptr& cause);
  /// Why the communicator was abandoned, here or elsewhere; else null. For channels to call.
  const std::exception_ptr& abandonment();

  int rank = 0, size = 0;
  MPI_Comm setup = MPI_COMM_NULL;    ///< For the blocking steps of collectives.hpp.
  MPI_Comm traffic = MPI_COMM_NULL;  ///< For the engine's channels.
  unsigned deliveries = 0;           ///< The calls of deliver() so far.
  std::atomic<std::uint64_t> bytes_sent = 0;
  std::shared_ptr<Channel> reductions;

 private:
  int highest_tag_ = 32767, last_tag_ = 0;
  std::atomic<bool> announced_ = false;  ///< Whether the ranks have been told of an abandonment.
  // The engine's lock guards these.
  std::exception_ptr abandonment_;
  unsigned looks_ = 0;
};

}  // namespace runnel::detail
