#include "halo/exchange_buffers.hpp"

#include <algorithm>

namespace runnel::detail {

ExchangeBuffers::ExchangeBuffers(const Routes& routes, HaloTransport* transport,
                                 std::string_view name)
    : site_buffers(routes.sites.size()), ends(routes.sites.size()) {
  const auto device_of = [&](Index site) { return routes.sites[site].queue.device(); };
  for (const Direction direction : {Direction::to_ghosts, Direction::to_owners}) {
    for (const DeviceLink& link : routes.of(direction).links) {
      const Array<CellWord>& cells = link_buffers[static_cast<std::size_t>(direction)].emplace_back(
          link.cells.size() * routes.cell_words, name);
      cells.reserve(device_of(link.from));
      cells.reserve(device_of(link.to));
    }
  }
  // A lone piece exchanges only with other processes, and needs no site buffer.
  for (Index site = 0; routes.parties.size() > 1 && site < std::ssize(site_buffers); ++site) {
    const Index cells =
        std::max(routes.to_ghosts.cells_used[site], routes.to_owners.cells_used[site]);
    site_buffers[site] = Array<CellWord>(cells * routes.cell_words, name);
    site_buffers[site].reserve(device_of(site));
  }
  if (transport != nullptr) message_buffers = transport->make_buffers();
}

}  // namespace runnel::detail
