// The way that values take in an exchange.
//
// The pieces on one device form a site, which has a mailbox: an array of cells, each with room for
// one point's values. Every piece packs what it gives into cells of its own. A link carries those
// that another site needs into further cells of that site's mailbox. Then every piece unpacks what
// it takes, from wherever it arrived. Only links cross between memories.
#pragma once

#include <cstdint>
#include <vector>

#include "halo/neighbors.hpp"

namespace runnel::detail {

using MailWord = std::uint64_t;

inline Index words_for(std::size_t bytes) {
  return static_cast<Index>((bytes + sizeof(MailWord) - 1) / sizeof(MailWord));
}

struct Site {
  Queue queue;  ///< That of its first piece.
  Array<MailWord> mailbox;
};

struct Link {
  Index from, to;      ///< Sites.
  Array<Index> cells;  ///< Those of `from` that it carries.
  Index first_cell;    ///< Where they arrive in `to`.
  Array<MailWord> freight;
};

/// One direction of exchange.
struct Route {
  std::vector<Run> given;           ///< The cells into which each piece packs.
  std::vector<Array<Index>> taken;  ///< The cell of each value that each piece takes.
  std::vector<Link> links;
  std::vector<Index> cells_packed, cells_used;  ///< By site: before the links, and after.
};

/// What a piece adds up: to its point `targets[i]`, the cells that its part of a Route takes from
/// `starts[i]` up to `starts[i + 1]`, counting from `starts[0]`.
struct Sums {
  Array<LocalIndex> targets;
  Array<Index> starts;
};

struct Routes {
  std::vector<Site> sites;
  std::vector<Index> site_of;  ///< By piece.
  Index cell_words = 0;
  Route to_ghosts, to_owners;
  std::vector<Sums> sums;
};

/// Takes all the memory that exchanges will need.
Routes plan_routes(Builder& builder, const Numbering& numbering, const Neighbors& neighbors,
                   const Partition<>& shared, const std::vector<HaloPiece>& pieces,
                   Index cell_words);

}  // namespace runnel::detail
