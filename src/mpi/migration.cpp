#include "core/errors.hpp"
#include "halo/row_lists.hpp"
#include "mpi/destinations.hpp"
#include "mpi/halo_transport.hpp"
#include "mpi/migration_state.hpp"
#include "runnel/partitioning.hpp"
#include "runnel/set_operations.hpp"

namespace runnel {
namespace detail {
namespace {

IndexSpace<> union_of_disjoint(const Partition<>& pieces, const PartitionOptions& where,
                               std::string_view call) {
  IndexSpace<> all = union_of(pieces, where);
  if (all.volume() == pieces.offsets().back()) return all;
  throw_error(ErrorCode::invalid_argument,
              "{}: two of this rank's pieces overlap; see make_disjoint()", call);
}

/// Where the points for each rank lie among those of `pieces`, whose union is `all`.
RankLists lists_of(const SetsByRank& by_rank, const Partition<>& pieces, const IndexSpace<>& all,
                   Device device) {
  RankLists lists;
  std::vector<IndexSpace<>> sets;
  for (const auto& [rank, set] : by_rank) {
    lists.add(rank, set.volume());
    sets.push_back(set);
  }
  if (lists.size() > 0) lists.rows = places_among(device, pieces, all, Partition<>(sets).points());
  return lists;
}

IndexSpace<> union_of_sets(const SetsByRank& by_rank, const PartitionOptions& where) {
  std::vector<IndexSpace<>> sets;
  for (const auto& [rank, set] : by_rank) sets.push_back(set);
  return union_of(Partition<>(sets), where);
}

}  // namespace

mpi::Migration MigrationState::finish(const mpi::Communicator& ranks, const Queue& queue,
                                      const std::function<Lists()>& make) {
  std::shared_ptr<HaloTransport> transport = make_halo_transport(ranks);
  std::shared_ptr<MigrationState> state;
  together(ranks,
           [&] { state = std::make_shared<MigrationState>(ranks, queue, make(), transport); });
  return mpi::Migration(std::move(state));
}

mpi::Migration MigrationState::between(const mpi::Communicator& ranks, const Queue& queue,
                                       const Partition<>& from, Partition<>& to, bool may_shrink,
                                       std::string_view call) {
  const PartitionOptions where{.name = "migration", .device = queue.device()};
  IndexSpace<> held, wanted;
  Box<> bounds(0, 0);
  together(ranks, [&] {
    held = union_of_disjoint(from, where, call);
    wanted = union_of_disjoint(to, where, call);
    bounds = held.bounds();
  });
  const Directory directory(ranks, gather_range(ranks, bounds), where, call);
  SetsByRank holders = directory.find_holders(held, wanted);
  const LabelledSets requests = deliver_sets(ranks, [&] {
    LabelledSets asked;
    for (const auto& [rank, set] : holders) asked.push_back({rank, 0, set});
    return asked;
  });
  return finish(ranks, queue, [&] {
    SetsByRank takers = directory.unite_by_sender(requests);
    takers[ranks.rank()] = holders[ranks.rank()] = intersect(held, wanted, where);
    if (const IndexSpace<> found = union_of_sets(holders, where);
        found.volume() < wanted.volume()) {
      const IndexSpace<> missing = subtract(wanted, found, where);
      if (!may_shrink) {
        throw_error(
            ErrorCode::invalid_argument,
            "{}: no rank has {} of the points that this one wants, the first of which is {}", call,
            missing.volume(), missing.bounds().begin);
      }
      wanted = found;
      to = intersect(to, found, where);
    }
    Lists lists{lists_of(takers, from, held, queue.device()),
                lists_of(holders, to, wanted, queue.device()), held.volume()};
    lists.is_reversible = lists.sent.size() == lists.size_before &&
                          union_of_sets(takers, where).volume() == lists.size_before;
    return lists;
  });
}

}  // namespace detail

namespace mpi {

using namespace detail;

Migration::Migration(const Communicator& ranks, const Queue& queue, const RawRelation& destinations,
                     Index count) {
  const BlockingCall call(ranks, "mpi::Migration to destinations");
  MigrationState::Lists lists{.size_before = count};
  std::vector<RankMessage> counts;
  together(ranks, [&] {
    lists.sent = list_by_destination(queue.device(), destinations, count, ranks.size());
    if (lists.sent.size() < count) {
      throw_error(ErrorCode::invalid_argument,
                  "Migration: {} of this rank's {} destinations are not ranks from 0 to {}",
                  count - lists.sent.size(), count, ranks.size() - 1);
    }
    for (const RankSegment& each : lists.sent.segments) {
      append_values<Index>(counts.emplace_back(RankMessage{each.rank}).bytes, {&each.length, 1});
    }
  });
  counts = deliver(ranks, std::move(counts));
  *this = MigrationState::finish(ranks, queue, [&] {
    for (const RankMessage& each : counts)
      lists.received.add(each.rank, values_of<Index>(each.bytes)[0]);
    return std::move(lists);
  });
}

Migration::Migration(const Communicator& ranks, const Queue& queue, const Partition<>& from,
                     const Partition<>& to) {
  const BlockingCall call(ranks, "mpi::Migration of partitions");
  Partition<> wanted = to;
  *this = MigrationState::between(ranks, queue, from, wanted, false, "Migration");
}

Index Migration::size_before() const { return state_->size_before; }
Index Migration::size_after() const { return state_->exchange.received().size(); }

void Migration::submit(ExchangeKind kind, std::span<const Cargo> cargo,
                       const LaunchOptions& options) const {
  std::vector<ListExchange::Operand> operands;
  for (const Cargo& each : cargo) operands.push_back({each.from, each.to});
  state_->exchange.run(kind, operands, options, [&] {
    const bool is_back = kind == ExchangeKind::return_trip;
    if (is_back && !state_->is_reversible) {
      throw_error(ErrorCode::invalid_state,
                  "Migration::back: some of this rank's elements went to no rank, or to several; "
                  "make a plan with the partitions swapped");
    }
    const Index elements = is_back ? size_after() : size_before();
    for (const Cargo& each : cargo) {
      if (each.elements == elements) continue;
      throw_error(ErrorCode::invalid_argument,
                  "Migration: array {} has {} elements on its first axis, but the plan takes {}",
                  &each - cargo.data(), each.elements, elements);
    }
  });
}

MigratedRows Migration::plan_rows(const RawArray& offsets, IntegerType type) const {
  const Communicator& ranks = state_->ranks;
  const ListExchange& exchange = state_->exchange;
  const Device device = exchange.queue().device();
  const BlockingCall call(ranks, "mpi::Migration::rows");
  Array<Index> lengths, arrived;
  together(ranks, [&] {
    if (offsets.size() != size_before() + 1) {
      throw_error(ErrorCode::invalid_argument,
                  "Migration::rows: there are {} offsets, but {} rows need {}", offsets.size(),
                  size_before(), size_before() + 1);
    }
    lengths = lengths_between(device, offsets, type);
  });
  Migration entries = MigrationState::finish(ranks, exchange.queue(), [&] {
    arrived = offsets_from(device, (*this)(lengths));
    const Array<Index> before = offsets_from(device, lengths);
    return MigrationState::Lists{entries_of(device, exchange.sent(), before),
                                 entries_of(device, exchange.received(), arrived),
                                 before.slice(size_before(), size_before() + 1).host_read()[0],
                                 state_->is_reversible};
  });
  return {arrived, std::move(entries)};
}

}  // namespace mpi
}  // namespace runnel
