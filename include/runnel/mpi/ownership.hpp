// Who owns a point that several ranks have, and numbers that follow the owners.
//
// Each call is collective, waits for its inputs, and throws on all ranks if it fails on any.
#pragma once

#include <concepts>

#include "runnel/detail/raw_relation.hpp"
#include "runnel/mpi/communicator.hpp"
#include "runnel/partition.hpp"
#include "runnel/queue.hpp"

namespace runnel::mpi {

/// Each point stays only in the lowest piece of the lowest rank that has it.
RUNNEL_API Partition<> make_disjoint(const Communicator& ranks, const Partition<>& pieces,
                                     const PartitionOptions& options = {});

/// The points that are in any piece of any rank. Every rank gets every other's union, compressed,
/// and those must total under 2 GiB.
RUNNEL_API IndexSpace<> union_of(const Communicator& ranks, const Partition<>& pieces,
                                 const PartitionOptions& options = {});

/// Numbers the owned points of all ranks from 0 with no gaps: rank after rank, and within a rank in
/// the order of owned.points(). That is the order in which a Migration to `owned` leaves them.
class RUNNEL_API GlobalNumbering {
 public:
  /// The loops run on the queue's device.
  GlobalNumbering(const Communicator& ranks, const Queue& queue, const Partition<>& owned);

  /// This rank's numbers. These three are not collective.
  [[nodiscard]] Box<> owned() const { return owned_; }
  /// The same, piece by piece.
  [[nodiscard]] Partition<> pieces() const;
  [[nodiscard]] Index total() const { return total_; }

  /// The number of each point, whichever rank owns it, and -1 for one that none does. Throws
  /// `invalid_argument` if owned pieces overlap.
  template <std::integral Integer, int N>
  [[nodiscard]] Array<Index, N> operator()(const Array<Integer, N>& points) const {
    Array<Index, N> numbers(points.bounds(), detail::raw(points).name());
    renumber(numbers.flat(), detail::raw(points), detail::integer_type<Integer>());
    return numbers;
  }

 private:
  void renumber(const Array<Index>& numbers, const detail::RawArray& points,
                detail::IntegerType type) const;

  Communicator ranks_;
  Queue queue_;
  Partition<> points_;
  Box<> owned_{0, 0}, range_{0, 0};  // The range holds all ranks' points.
  Index total_ = 0;
};

}  // namespace runnel::mpi
