// Compressed sets in parcels, each with a number that says what it is.
#pragma once

#include <map>
#include <vector>

#include "mpi/collectives.hpp"
#include "runnel/index_space.hpp"

namespace runnel::detail {

struct LabelledSet {
  int rank;  ///< Its addressee, or once it has arrived, its sender.
  Index label;
  IndexSpace<> set;
};

/// Sends the sets that `choose` returns, and returns those for this rank by ascending sender, and
/// for one sender in its order. Throws on all ranks if `choose` throws on any.
template <class Choose>
std::vector<LabelledSet> deliver_sets(const mpi::Communicator& ranks, const Choose& choose) {
  std::vector<Parcel> parcels;
  together(ranks, [&] {
    std::map<int, Bytes> by_rank;
    for (const LabelledSet& each : choose()) {
      const Bytes set = each.set.to_bytes();
      const Index header[] = {each.label, std::ssize(set)};
      append_values<Index>(by_rank[each.rank], header);
      append_values<std::byte>(by_rank[each.rank], set);
    }
    for (auto& [rank, bytes] : by_rank) parcels.push_back({rank, std::move(bytes)});
  });
  parcels = deliver(ranks, std::move(parcels));

  std::vector<LabelledSet> arrived;
  together(ranks, [&] {
    for (const Parcel& parcel : parcels) {
      for (std::span<const std::byte> rest = parcel.bytes; !rest.empty();) {
        const std::vector<Index> header = values_of<Index>(rest.first(2 * sizeof(Index)));
        rest = rest.subspan(2 * sizeof(Index));
        arrived.push_back(
            {parcel.rank, header[0], IndexSpace<>::from_bytes(rest.first(header[1]))});
        rest = rest.subspan(header[1]);
      }
    }
  });
  return arrived;
}

}  // namespace runnel::detail
