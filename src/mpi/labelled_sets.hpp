// Compressed sets in messages, each with a number that says what it is.
#pragma once

#include <map>
#include <vector>

#include "mpi/collectives.hpp"
#include "mpi/partitioning_shares.hpp"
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
  std::vector<RankMessage> messages;
  together(ranks, [&] {
    std::map<int, Bytes> by_rank;
    for (const LabelledSet& each : choose()) {
      append_share(by_rank[each.rank], {each.label, SetAccess::raw(each.set)});
    }
    for (auto& [rank, bytes] : by_rank) messages.push_back({rank, std::move(bytes)});
  });
  messages = deliver(ranks, std::move(messages));

  std::vector<LabelledSet> arrived;
  together(ranks, [&] {
    for (const RankMessage& message : messages) {
      std::vector<Share> shares;
      read_shares(1, message.bytes, shares);
      for (const Share& share : shares) {
        arrived.push_back({message.rank, share.number, SetAccess::wrap<IndexSpace<>>(share.set)});
      }
    }
  });
  return arrived;
}

}  // namespace runnel::detail
