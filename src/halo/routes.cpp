#include "halo/routes.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <string>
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
    routes.parties.push_back({piece.queue, site - routes.sites.begin(), piece.owned_count,
                              piece.local_count, piece.sends.indices});
    if (site == routes.sites.end()) routes.sites.push_back({piece.queue});
  }
}

Device device_of(const Routes& routes, Index site) { return routes.sites[site].queue.device(); }

/// Assigns the cells of one Route. `messages` is sorted by receiving piece and then by sending
/// piece.
class RouteLayer {
 public:
  RouteLayer(Builder& builder, const Routes& routes, const PieceTable& table,
             const std::vector<Message>& messages)
      : builder_(builder), routes_(routes), table_(table), messages_(messages) {}

  /// Fills in all but `taken`.
  void lay(const Offsets& given, Route& route) {
    route.cells_used.assign(routes_.sites.size(), 0);
    for (Index piece = 0; piece < table_.count; ++piece) {
      Index& used = route.cells_used[routes_.parties[piece].site];
      route.given.push_back({used, given.count(table_.first + piece)});
      used += route.given.back().length;
    }
    route.cells_packed = route.cells_used;

    std::vector<std::size_t> leaving, entering;
    std::map<std::pair<Index, Index>, std::vector<std::size_t>> crossings;
    for (const Message& message : messages_) {
      const std::size_t place = cells_.size();
      cells_.push_back({0, message.length});
      if (!table_.is_here(message.from)) {
        entering.push_back(place);
      } else if (!table_.is_here(message.to)) {
        leaving.push_back(place);
      } else {
        const Index within_piece = message.first_given - given[message.from];
        cells_[place].first = route.given[message.from - table_.first].first + within_piece;
        const std::pair sites(site_of(message.from), site_of(message.to));
        if (sites.first != sites.second) crossings[sites].push_back(place);
      }
    }
    route.message_layout = {assign_segments(leaving, &Message::to),
                            assign_segments(entering, &Message::from)};
    route.put = lists_of(&Message::from);
    for (const auto& [sites, carried] : crossings) link(sites.first, sites.second, carried, route);
  }

  /// After lay(): the cell in which each received value arrives, for remote pieces too.
  [[nodiscard]] Array<Index> arrivals() const { return builder_.expand(cells_); }

  /// For each local piece, the cells of the messages whose `party` (sender or receiver) it is.
  [[nodiscard]] std::vector<CellList> lists_of(Index Message::*party) const {
    std::vector<std::vector<Stretch>> runs(table_.count);
    for (std::size_t i = 0; i < messages_.size(); ++i) {
      if (!table_.is_here(messages_[i].*party)) continue;
      std::vector<Stretch>& own = runs[messages_[i].*party - table_.first];
      if (!own.empty() && own.back().first + own.back().length == cells_[i].first) {
        own.back().length += cells_[i].length;
      } else {
        own.push_back(cells_[i]);
      }
    }

    std::vector<Stretch> scattered;
    for (const std::vector<Stretch>& own : runs) {
      if (own.size() > 1) scattered.insert(scattered.end(), own.begin(), own.end());
    }
    const Array<Index> listed = builder_.expand(scattered);
    std::vector<CellList> lists(table_.count);
    for (Index piece = 0, at = 0; piece < table_.count; ++piece) {
      CellList& list = lists[piece];
      for (const Stretch& run : runs[piece]) list.run = {run.first, list.run.length + run.length};
      if (runs[piece].size() <= 1) continue;
      list.listed = builder_.placed(listed.slice(at, at + list.run.length),
                                    device_of(routes_, routes_.parties[piece].site));
      at += list.run.length;
    }
    return lists;
  }

 private:
  [[nodiscard]] Index site_of(Index place) const {
    return routes_.parties[place - table_.first].site;
  }

  /// Both processes order the messages between them alike, so neither needs the other's layout.
  std::vector<RankSegment> assign_segments(std::vector<std::size_t>& places,
                                           Index Message::*remote) {
    const auto rank_of = [&](std::size_t place) { return table_.ranks[messages_[place].*remote]; };
    std::stable_sort(places.begin(), places.end(),
                     [&](std::size_t a, std::size_t b) { return rank_of(a) < rank_of(b); });
    std::vector<RankSegment> segments;
    Index used = 0;
    for (const std::size_t place : places) {
      if (segments.empty() || segments.back().rank != rank_of(place)) {
        segments.push_back({rank_of(place), used, 0});
      }
      cells_[place].first = first_remote_cell + used;
      segments.back().length += cells_[place].length;
      used += cells_[place].length;
    }
    return segments;
  }

  void link(Index from, Index to, const std::vector<std::size_t>& carried, Route& route) {
    Index& used = route.cells_used[to];
    DeviceLink link{.from = from, .to = to, .first_cell = used};
    std::vector<Stretch> packed;
    for (const std::size_t message : carried) {
      packed.push_back(cells_[message]);
      cells_[message].first = used;
      used += cells_[message].length;
    }
    link.cells = builder_.placed(builder_.expand(packed), device_of(routes_, from));
    route.links.push_back(std::move(link));
  }

  Builder& builder_;
  const Routes& routes_;
  const PieceTable& table_;
  const std::vector<Message>& messages_;
  /// Of each message: where it is packed, and in the end where it arrives.
  std::vector<Stretch> cells_;
};

/// Fills in `routes.sums`, and returns the sends in the order in which they are added.
Array<Index> plan_sums(Builder& builder, const Numbering& numbering, const Neighbors& neighbors,
                       const Partition<>& shared, const PieceTable& table, Routes& routes) {
  const Offsets offsets(shared.offsets());
  const Index sends = neighbors.sends.total();
  if (sends > 0 && offsets.total() > std::numeric_limits<Index>::max() / sends) {
    throw Error(ErrorCode::unsupported, "HaloPlan: " + std::to_string(sends) +
                                            " ghosts are too many for one process; use more ranks");
  }
  const Array<Index> positions = numbering.positions_of(builder, shared.points());
  const auto unsorted =
      builder.tabulate<Index>(sends, SumKey{positions.read(), neighbors.send_positions.read()});
  const Array<Index> keys =
      builder.sets_of(unsorted, Offsets({0, sends}), Box<>(0, offsets.total() * sends)).points();

  const Array<LocalIndex> targets = numbering.owners_indices(builder, positions);
  const auto starts = builder.tabulate<Index>(offsets.total() + 1, StartOfSum{keys.read()});
  for (Index piece = table.first; table.is_here(piece); ++piece) {
    const Device device = device_of(routes, routes.parties[piece - table.first].site);
    routes.sums.push_back(
        {builder.placed(offsets.part(targets, piece), device),
         builder.placed(starts.slice(offsets[piece], offsets[piece + 1] + 1), device)});
  }
  return builder.tabulate<Index>(sends, SendOfKey{keys.read()});
}

}  // namespace

Routes plan_routes(Builder& builder, const Numbering& numbering, const Neighbors& neighbors,
                   const Partition<>& shared, const PieceTable& table,
                   const std::vector<HaloPiece>& pieces, Index cell_words) {
  Routes routes{.cell_words = cell_words};
  find_sites(pieces, routes);

  RouteLayer to_ghosts(builder, routes, table, neighbors.to_ghosts);
  to_ghosts.lay(neighbors.sends, routes.to_ghosts);
  routes.to_ghosts.taken = to_ghosts.lists_of(&Message::to);

  RouteLayer to_owners(builder, routes, table, neighbors.to_owners);
  to_owners.lay(numbering.slots, routes.to_owners);
  const Array<Index> terms = builder.gather(
      to_owners.arrivals(), plan_sums(builder, numbering, neighbors, shared, table, routes));
  for (Index piece = 0; piece < table.count; ++piece) {
    const Array<Index> own = neighbors.sends.part(terms, table.first + piece);
    routes.to_owners.taken.push_back(
        {{0, own.size()}, builder.placed(own, device_of(routes, routes.parties[piece].site))});
  }
  return routes;
}

}  // namespace runnel::detail
