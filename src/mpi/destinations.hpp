#pragma once

#include "halo/list_exchange.hpp"
#include "runnel/detail/raw_relation.hpp"

namespace runnel::detail {

/// Lists the elements that go to each of so many ranks, and leaves out those that name no rank. It
/// runs on the device, and waits.
RankLists list_by_destination(Device device, const RawRelation& destinations, Index count,
                              int ranks);

}  // namespace runnel::detail
