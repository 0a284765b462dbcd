#include "mpi/destinations.hpp"

#include <algorithm>
#include <utility>

#include "partition/kernels/team.hpp"
#include "runnel/detail/host_loop.hpp"
#include "runnel/partitioning.hpp"

namespace runnel::detail {
namespace {

/// A counting sort, which takes a CPU half as long as making the sets and then listing them.
RankLists list_on_host(const RawRelation& destinations, Index count, int ranks) {
  const RawAccess open = destinations.field.pieces[0].values.open_on_host(Access::read);
  const Integers values{open.data(), destinations.index_type};
  const Index blocks = std::clamp<Index>(count / std::max(ranks, 1 << 16), 1, host_concurrency());
  // A block's counts, and then its next places. They lie apart, so that no cache line is shared.
  const Index pitch = ranks + 16;
  std::vector<Index> places(blocks * pitch);
  const auto each_element = [&](const auto& visit) {
    host_loop(blocks, [&](Index first, Index past) {
      for (Index block = first; block < past; ++block) {
        Index* const own = &places[block * pitch];
        values.with_type([&](const auto& read) {
          const Index end = slice_start(count, blocks, block + 1);
          for (Index i = slice_start(count, blocks, block); i < end; ++i) {
            if (const Index rank = read(i); 0 <= rank && rank < ranks) visit(own[rank], i);
          }
        });
      }
    });
  };
  each_element([](Index& counted, Index /*i*/) { ++counted; });

  RankLists lists;
  for (int rank = 0; rank < ranks; ++rank) {
    Index next = lists.size();
    for (Index block = 0; block < blocks; ++block) {
      next += std::exchange(places[block * pitch + rank], next);
    }
    lists.add(rank, next - lists.size());
  }
  lists.rows = Array<Index>(lists.size(), "migration");
  const RawAccess rows = raw(lists.rows).open_on_host(Access::overwrite);
  each_element([out = static_cast<Index*>(rows.data())](Index& next, Index i) { out[next++] = i; });
  return lists;
}

}  // namespace

RankLists list_by_destination(Device device, const RawRelation& destinations, Index count,
                              int ranks) {
  if (count == 0) return {};
  if (device.kind() == DeviceKind::host) return list_on_host(destinations, count, ranks);
  const auto by_rank = SetAccess::wrap<Partition<>>(
      submit_by_field(SetAccess::raw(IndexSpace<>(Box<>(0, count))), destinations, ranks,
                      {.name = "migration", .device = device}));
  RankLists lists{.rows = by_rank.points()};
  const std::vector<Index> volumes = by_rank.volumes();
  for (int rank = 0; rank < ranks; ++rank) lists.add(rank, volumes[rank]);
  return lists;
}

}  // namespace runnel::detail
