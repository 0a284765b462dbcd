// Joins the pieces of each site, so that one kernel serves them all.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "halo/routes.hpp"

namespace runnel::detail {

/// A group for each site. Its values take the cells that those of its pieces would, so both kinds
/// of exchange use the same buffers and make the same messages.
struct Groups {
  std::vector<HaloGroup> list;
  Routes routes;  ///< Its parties are the groups.
};

/// Waits until they are built. Throws `invalid_argument` if a LocalIndex cannot number one.
Groups group_pieces(std::span<const HaloPiece> pieces, const Routes& routes, std::string_view name);

}  // namespace runnel::detail
