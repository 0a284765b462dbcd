#pragma once

#include "halo/list_exchange.hpp"
#include "mpi/directory.hpp"
#include "runnel/mpi/migration.hpp"

namespace runnel::detail {

/// What the copies of a Migration share.
struct MigrationState {
  struct Lists {
    RankLists sent, received;
    Index size_before;
    bool is_reversible = true;  ///< Each of this rank's elements is sent exactly once.
  };

  /// The last steps of making a plan. `make` gives the lists, and throws on all ranks if on one.
  static mpi::Migration finish(const mpi::Communicator& ranks, const Queue& queue,
                               const std::function<Lists()>& make);
  /// The steps of making a plan between partitions. Points that no rank has are left out of `to` if
  /// it `may_shrink`, and else refused.
  static mpi::Migration between(const mpi::Communicator& ranks, const Queue& queue,
                                const Partition<>& from, Partition<>& to, bool may_shrink,
                                std::string_view call);

  MigrationState(const mpi::Communicator& among, const Queue& queue, Lists lists,
                 std::shared_ptr<HaloTransport> transport)
      : ranks(among),
        size_before(lists.size_before),
        is_reversible(lists.is_reversible),
        exchange(queue, among.rank(), std::move(lists.sent), std::move(lists.received),
                 std::move(transport), "migration") {}

  const mpi::Communicator ranks;
  const Index size_before;
  const bool is_reversible;
  ListExchange exchange;
};

}  // namespace runnel::detail
