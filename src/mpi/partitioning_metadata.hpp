// What every rank learns of the others at the start of a partitioning call. It grows with the
// number of ranks and of the field's pieces, and not with the points.
#pragma once

#include <vector>

#include "mpi/partitioning_shares.hpp"

namespace runnel::detail {

/// What a rank was asked to do.
struct PartitioningCall {
  enum Kind : int { by_count, by_list, image, image_minus, preimage };

  Kind kind;
  int from_dimensions, to_dimensions;
  Index pieces;  ///< This rank's.
};

class PartitioningMetadata {
 public:
  /// Collective. Throws `invalid_argument` on all ranks if their calls differ in kind, one's number
  /// of pieces is out of range, or their parts of the field overlap.
  PartitioningMetadata(const mpi::Communicator& ranks, const PartitioningCall& call,
                       const RawRelation& relation);

  /// Whether every rank has all of the relation: it is an affine map, or there is just one rank.
  [[nodiscard]] bool is_local() const { return is_local_; }

  /// Pieces are numbered rank after rank.
  [[nodiscard]] Index piece_count() const { return firsts_.back(); }
  [[nodiscard]] std::vector<Index> own_numbers() const;
  [[nodiscard]] int owner_of(Index number) const;

  /// Sends each rank from `first_rank` on the points of `pieces` that lie within the bounds of that
  /// rank's part of the field.
  void send_to_field_owners(OutgoingShares& outgoing, const NumberedSets& pieces,
                            int first_rank = 0) const;

 private:
  void refuse_overlaps(const mpi::Communicator& ranks, const PartitioningCall& call,
                       const RawField& field) const;

  BlockingCall call_;
  int rank_;
  bool is_local_;
  std::vector<Index> firsts_ = {0};  ///< Each rank's first piece, and then their number.
  /// By rank, the bounds of each piece of the field.
  std::vector<std::vector<Region>> field_bounds_;
};

}  // namespace runnel::detail
