// How parts of pieces travel between ranks, and are put together again.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "mpi/collectives.hpp"
#include "runnel/detail/raw_partitioning.hpp"

namespace runnel::detail {

/// Some of the points of the piece with this number.
struct Share {
  Index number;
  RawSets set;
};

/// Appends a share to a message's bytes, compressed. It waits for the set.
void append_share(Bytes& buffer, const Share& share);
/// Reads what append_share() wrote, and adds the shares to the list in their order.
void read_shares(int dimensions, std::span<const std::byte> buffer, std::vector<Share>& shares);

/// Pieces, with their ascending numbers.
struct NumberedSets {
  std::vector<Index> numbers;
  RawSets sets;
};

inline RawSets intersect_each(const RawSets& sets, const RawSets& space) {
  return submit_set_operation(SetOperation::intersect, {sets, true}, {space, false}, {});
}

/// Collects what a rank sends in one step.
class OutgoingShares {
 public:
  /// Waits for the sets. Empty ones do not travel.
  void add(const NumberedSets& pieces, const std::function<int(Index number)>& rank_of);
  void add(const NumberedSets& pieces, int rank) {
    add(pieces, [rank](Index /*number*/) { return rank; });
  }

 private:
  friend std::vector<Share> exchange_shares(const mpi::Communicator& ranks, int dimensions,
                                            const std::function<void(OutgoingShares&)>& fill);
  explicit OutgoingShares(int own_rank) : own_rank_(own_rank) {}

  int own_rank_;
  std::vector<Share> kept_;  ///< Shares for this rank itself, which are not serialised.
  std::map<int, Bytes> buffers_;
};

/// Collective. Returns the shares that any rank's `fill` addressed to this rank. Throws on all
/// ranks if `fill` throws on one.
std::vector<Share> exchange_shares(const mpi::Communicator& ranks, int dimensions,
                                   const std::function<void(OutgoingShares&)>& fill);

/// A piece for each of `numbers`, which ascend and include the shares', as the union of its shares.
RawSets unite_shares(int dimensions, std::vector<Share> shares, std::span<const Index> numbers);
/// The same for just the numbers that have a share.
NumberedSets unite_shares(int dimensions, std::vector<Share> shares);

}  // namespace runnel::detail
