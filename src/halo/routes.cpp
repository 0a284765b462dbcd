#include "halo/routes.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "runnel/error.hpp"

namespace runnel::detail {
namespace {

/// Orders sends by the shared point that they belong to, and then as they were.
struct SumKey {
  RUNNEL_FN Index operator()(Index send) const {
    return first_at_least(shared, 0, shared.size(), sends[send]) * sends.size() + send;
  }

  View<const Index> shared, sends;
};

struct SendOfKey {
  RUNNEL_FN Index operator()(Index i) const { return keys[i] % keys.size(); }

  View<const Index> keys;
};

struct StartOfSum {
  RUNNEL_FN Index operator()(Index shared) const {
    return first_at_least(keys, 0, keys.size(), shared * keys.size());
  }

  View<const Index> keys;
};

void find_sites(const std::vector<HaloPiece>& pieces, Routes& routes) {
  for (const HaloPiece& piece : pieces) {
    const auto site = std::find_if(routes.sites.begin(), routes.sites.end(), [&](const Site& s) {
      return s.queue.device() == piece.queue.device();
    });
    routes.site_of.push_back(site - routes.sites.begin());
    if (site == routes.sites.end()) routes.sites.push_back({piece.queue, {}});
  }
}

Device device_of(const Routes& routes, Index site) { return routes.sites[site].queue.device(); }

/// Lays out a route's cells and links, and returns the cell of each value that is taken.
Array<Index> lay_route(Builder& builder, const Routes& routes, const std::vector<Message>& messages,
                       const Offsets& given, Route& route) {
  route.cells_used.assign(routes.sites.size(), 0);
  for (Index piece = 0; piece < given.pieces(); ++piece) {
    Index& used = route.cells_used[routes.site_of[piece]];
    route.given.push_back({used, given.count(piece)});
    used += given.count(piece);
  }

  route.cells_packed = route.cells_used;

  std::vector<Run> cells;  // Of each message: where it is packed, and in the end where it arrives.
  std::map<std::pair<Index, Index>, std::vector<std::size_t>> crossings;
  for (const Message& message : messages) {
    const std::pair sites(routes.site_of[message.from], routes.site_of[message.to]);
    if (sites.first != sites.second) crossings[sites].push_back(cells.size());
    const Index within_piece = message.first_given - given[message.from];
    cells.push_back({route.given[message.from].first + within_piece, message.length});
  }

  for (const auto& [sites, carried] : crossings) {
    Index& used = route.cells_used[sites.second];
    Link link{.from = sites.first, .to = sites.second, .first_cell = used};
    std::vector<Run> packed;
    for (const std::size_t message : carried) {
      packed.push_back(cells[message]);
      cells[message].first = used;
      used += cells[message].length;
    }
    link.cells = builder.placed(builder.expand(packed), device_of(routes, link.from));
    link.freight = Array<MailWord>(link.cells.size() * routes.cell_words, builder.name());
    link.freight.reserve(device_of(routes, link.from));
    link.freight.reserve(device_of(routes, link.to));
    route.links.push_back(std::move(link));
  }
  return builder.expand(cells);
}

void share_out(Builder& builder, const Routes& routes, const Array<Index>& cells,
               const Offsets& taken, Route& route) {
  for (Index piece = 0; piece < taken.pieces(); ++piece) {
    route.taken.push_back(
        builder.placed(taken.part(cells, piece), device_of(routes, routes.site_of[piece])));
  }
}

/// Fills in `routes.sums`, and returns the sends in the order in which they are added.
Array<Index> plan_sums(Builder& builder, const Numbering& numbering, const Neighbors& neighbors,
                       const Partition<>& shared, Routes& routes) {
  const Offsets offsets(shared.offsets());
  const Index sends = neighbors.sends.total();
  if (sends > 0 && offsets.total() > std::numeric_limits<Index>::max() / sends) {
    throw Error(ErrorCode::unsupported, "HaloPlan: there are too many ghosts for one process");
  }
  const Array<Index> positions = numbering.positions_of(builder, shared.points());
  const auto unsorted =
      builder.tabulate<Index>(sends, SumKey{positions.read(), neighbors.send_positions.read()});
  const Array<Index> keys =
      builder.sets_of(unsorted, Offsets({0, sends}), Box<>(0, offsets.total() * sends)).points();

  const Array<LocalIndex> targets = numbering.owners_indices(builder, positions);
  const auto starts = builder.tabulate<Index>(offsets.total() + 1, StartOfSum{keys.read()});
  for (Index piece = 0; piece < offsets.pieces(); ++piece) {
    const Device device = device_of(routes, routes.site_of[piece]);
    routes.sums.push_back(
        {builder.placed(offsets.part(targets, piece), device),
         builder.placed(starts.slice(offsets[piece], offsets[piece + 1] + 1), device)});
  }
  return builder.tabulate<Index>(sends, SendOfKey{keys.read()});
}

}  // namespace

Routes plan_routes(Builder& builder, const Numbering& numbering, const Neighbors& neighbors,
                   const Partition<>& shared, const std::vector<HaloPiece>& pieces,
                   Index cell_words) {
  Routes routes{.cell_words = cell_words};
  find_sites(pieces, routes);

  const Array<Index> slot_cells =
      lay_route(builder, routes, neighbors.to_ghosts, neighbors.sends, routes.to_ghosts);
  share_out(builder, routes, slot_cells, numbering.slots, routes.to_ghosts);

  const Array<Index> send_cells =
      lay_route(builder, routes, neighbors.to_owners, numbering.slots, routes.to_owners);
  const Array<Index> order = plan_sums(builder, numbering, neighbors, shared, routes);
  share_out(builder, routes, builder.gather(send_cells, order), neighbors.sends, routes.to_owners);

  for (Index site = 0; site < std::ssize(routes.sites); ++site) {
    const Index cells =
        std::max(routes.to_ghosts.cells_used[site], routes.to_owners.cells_used[site]);
    routes.sites[site].mailbox = Array<MailWord>(cells * cell_words, builder.name());
    routes.sites[site].mailbox.reserve(device_of(routes, site));
  }
  return routes;
}

}  // namespace runnel::detail
