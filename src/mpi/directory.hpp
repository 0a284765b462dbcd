// Finds which ranks hold some points, without any rank learning all the sets.
//
// The range of all points is cut into a home for each rank. Every rank tells the homes which of
// their points it holds and which it wants, and they tell it who holds those.
#pragma once

#include <map>
#include <string_view>

#include "mpi/labelled_sets.hpp"
#include "runnel/partition.hpp"

namespace runnel::detail {

using LabelledSets = std::vector<LabelledSet>;
using SetsByRank = std::map<int, IndexSpace<>>;

/// Calls visit(k, piece) for each piece that has points.
template <class Visit>
void for_each_filled(const Partition<>& partition, const Visit& visit) {
  const std::vector<Index> volumes = partition.volumes();
  for (Index k = 0; k < partition.size(); ++k) {
    if (volumes[k] > 0) visit(k, partition[k]);
  }
}

/// The smallest box that holds both.
Box<> hull_of(Box<> a, Box<> b);
/// Collective. The smallest box that holds every rank's.
Box<> gather_range(const mpi::Communicator& ranks, Box<> own);
Partition<> sets_of(const LabelledSets& labelled);

class Directory {
 public:
  /// `range` holds all ranks' points, and is the same on all. `call` is for errors.
  Directory(const mpi::Communicator& ranks, Box<> range, PartitionOptions where,
            std::string_view call)
      : ranks_(ranks), range_(range), where_(std::move(where)), call_(call) {}

  /// Collective. The other ranks that hold some of `wanted`, each with those points. Throws
  /// `invalid_argument` on all ranks if two hold one point.
  [[nodiscard]] SetsByRank find_holders(const IndexSpace<>& held, const IndexSpace<>& wanted) const;
  /// Collective. The points of `held` that a lower rank holds too.
  [[nodiscard]] IndexSpace<> find_held_below(const IndexSpace<>& held) const;

  /// The union of the sets from each rank.
  [[nodiscard]] SetsByRank unite_by_sender(const LabelledSets& sets) const;

 private:
  enum Role : Index { holds, wants };

  void tell_homes(const IndexSpace<>& points, Role role, LabelledSets& told) const;
  [[nodiscard]] LabelledSets name_holders(const LabelledSets& at_home) const;

  const mpi::Communicator& ranks_;
  Box<> range_;
  PartitionOptions where_;
  std::string_view call_;
};

}  // namespace runnel::detail
