#pragma once

#include <mpi.h>

#include <cstdint>
#include <exception>
#include <memory>

#include "runnel/config.hpp"

namespace runnel::detail {
class CommunicatorState;
}

namespace runnel::mpi {

/// The ranks that work together. Runnel talks on duplicates of the caller's communicator, so its
/// messages never meet the caller's, and it neither initialises nor finalises MPI. Copies are the
/// same communicator. Every call that takes one is collective: all ranks make the same calls in the
/// same order. Ranks whose calls differ get an error, and so do ranks that wait for one which has
/// dropped the communicator and its plans, or has finalised MPI.
class RUNNEL_API Communicator {
 public:
  /// Collective. The caller may free `ranks` afterwards. Throws `invalid_state` unless MPI is
  /// running, and `invalid_argument` for a null communicator or an intercommunicator.
  explicit Communicator(MPI_Comm ranks);

  Communicator(const Communicator&) = default;
  Communicator& operator=(const Communicator&) = default;
  ~Communicator() = default;

  [[nodiscard]] int rank() const;
  [[nodiscard]] int size() const;
  /// The values and sets that this rank has handed to MPI through this communicator so far.
  [[nodiscard]] std::uint64_t bytes_sent() const;

  /// Collective. Returns if no rank passes a failure. Otherwise those that do rethrow theirs, and
  /// the others throw an Error with the code and the message of the lowest such rank.
  void agree(const std::exception_ptr& failure) const;
  /// For a rank that will not submit the exchanges and all-reduces that the others expect. It is
  /// not collective, and does not wait. Those that are pending, all later ones, and the making of
  /// plans and partitions fail on every rank with this cause. Throws `invalid_argument` if the
  /// cause is null.
  void abandon(const std::exception_ptr& cause) const;

 private:
  friend class detail::CommunicatorState;

  std::shared_ptr<detail::CommunicatorState> state_;
};

}  // namespace runnel::mpi
