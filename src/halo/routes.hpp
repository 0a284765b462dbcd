// The way that values take in an exchange.
//
// The pieces on one device form a site. Each site has a buffer of cells, and a cell has room for
// one point's values. Every piece packs what it sends into cells of its own. A link copies the
// cells that another site needs into that site's buffer. Every piece then unpacks what it receives
// from wherever it arrived. Only links cross between memories.
//
// A party is what one kernel packs or unpacks: a piece, or the group of all a site's pieces.
//
// What is for another process is packed straight into the transport's send buffer instead, and what
// comes from one is unpacked straight from its receive buffer.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "halo/neighbors.hpp"
#include "halo/remote.hpp"

namespace runnel::detail {

using CellWord = std::uint64_t;

inline Index words_for(std::size_t bytes) {
  return static_cast<Index>((bytes + sizeof(CellWord) - 1) / sizeof(CellWord));
}

/// Cells from this number on are those of the send buffer or the receive buffer.
constexpr Index first_remote_cell = Index{1} << 62;

/// The pieces that a plan is built from: those of lower ranks, this process's, and those of higher
/// ranks. Only this process's have sites.
struct PieceTable {
  [[nodiscard]] bool is_here(Index place) const { return first <= place && place < first + count; }

  Index first, count;  ///< The places of this process's pieces.
  std::vector<Index> ids;
  std::vector<int> ranks;  ///< Meaningless for this process's pieces.
};

struct Site {
  Queue queue;  ///< That of its first piece.
};

struct Party {
  Queue queue;
  Index site;
  Index owned_count, local_count;
  Array<LocalIndex> sent;  ///< The owned point of each value that it sends to a ghost.
};

struct DeviceLink {
  Index from, to;      ///< Sites.
  Array<Index> cells;  ///< Those of `from` that it carries.
  Index first_cell;    ///< Where they arrive in `to`.
};

/// The cell of each of a party's values.
struct CellList {
  Stretch run;          ///< The number of cells, and the first one if `listed` is empty.
  Array<Index> listed;  ///< Empty if the cells are consecutive.
};

/// One direction of exchange.
struct Route {
  std::vector<Stretch> given;        ///< The part of the site buffer into which each party packs.
  std::vector<CellList> put, taken;  ///< By party.
  std::vector<DeviceLink> links;
  std::vector<Index> cells_packed, cells_used;  ///< By site: before the links, and after.
  MessageLayout message_layout;
};

/// What a party adds up: to its point `targets[i]`, the cells that its part of a Route takes from
/// `starts[i]` up to `starts[i + 1]`, counting from `starts[0]`.
struct Sums {
  Array<LocalIndex> targets;
  Array<Index> starts;
};

/// Both directions of a plan. The parties are this process's alone.
struct Routes {
  [[nodiscard]] const Route& of(Direction direction) const {
    return direction == Direction::to_ghosts ? to_ghosts : to_owners;
  }
  [[nodiscard]] bool has_messages() const {
    return !to_ghosts.message_layout.sends.empty() || !to_ghosts.message_layout.receives.empty();
  }
  /// The first party that sends or receives, or else their number.
  [[nodiscard]] Index first_active() const {
    const auto is_active = [](const Party& party) {
      return party.sent.size() > 0 || party.local_count > party.owned_count;
    };
    return std::find_if(parties.begin(), parties.end(), is_active) - parties.begin();
  }

  std::vector<Site> sites;
  std::vector<Party> parties;
  Index cell_words = 0;
  Route to_ghosts, to_owners;
  std::vector<Sums> sums;  ///< By party.
  /// The owner of each ghost, if a lone party exchanges only with itself. An update then needs no
  /// cells.
  Array<LocalIndex> owners;
};

Routes plan_routes(Builder& builder, const Numbering& numbering, const Neighbors& neighbors,
                   const Partition<>& shared, const PieceTable& table,
                   const std::vector<HaloPiece>& pieces, Index cell_words);

}  // namespace runnel::detail
