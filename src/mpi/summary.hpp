// The one MPI all-reduce that a step of setting up, an agreement or a small all-reduce needs.
#pragma once

#include <mpi.h>

#include <array>
#include <cstddef>

#include "mpi/serialized_error.hpp"
#include "mpi/signatures.hpp"

namespace runnel::detail {

/// One rank's call with its values or its failure, or the result of merging several of those. Every
/// Summary has the same size, so the MPI all-reduce is valid even if the ranks' calls differ. It
/// carries a failure's message too, so all ranks learn the outcome from that one collective.
struct Summary {
  enum class State : std::uint32_t { values, failed, calls_differ };
  static constexpr std::size_t capacity = 1024;

  /// Whether an all-reduce's values fit. Otherwise they follow once the calls are known to match.
  [[nodiscard]] bool holds_values() const { return call.count * call.type.bytes <= capacity; }
  void fail(const SerializedError& serialized);
  /// Merges it in place with those of all ranks, and returns MPI's status. `merge` is null if it
  /// holds no values. It needs the engine's lock.
  [[nodiscard]] int start_merging(MPI_Comm ranks, MPI_User_function* merge, MPI_Request* request);
  /// Why the state is not `values`.
  [[nodiscard]] Error error() const;

  int rank = 0;  ///< The one that made `call`. If any has failed, the lowest of those.
  State state = State::values;
  CollectiveSignature call;
  std::array<std::byte, capacity> contents = {};
};

}  // namespace runnel::detail
