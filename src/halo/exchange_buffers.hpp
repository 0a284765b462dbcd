// The memory through which an exchange passes its values.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "halo/routes.hpp"

namespace runnel::detail {

/// One call has a set of these to itself while it submits, so that it needs no lock. The next call
/// may take the set at once, since the arrays and the events here order its kernels.
struct ExchangeBuffers {
  /// Takes all the memory now. `transport` may be null.
  ExchangeBuffers(const Routes& routes, HaloTransport* transport, std::string_view name);

  [[nodiscard]] const std::vector<Array<CellWord>>& link_buffers_of(Direction direction) const {
    return link_buffers[static_cast<std::size_t>(direction)];
  }

  std::vector<Array<CellWord>> site_buffers;                 ///< By site.
  std::array<std::vector<Array<CellWord>>, 2> link_buffers;  ///< By direction, and then by link.
  HaloTransport::MessageBuffers message_buffers{};

  std::vector<Event> ends;  ///< Of the exchange being submitted, at each site.
  /// The latest kernels that used the send buffer, and the receive buffer.
  std::vector<Event> packed, unpacked;
  Event send_buffer_free;
};

}  // namespace runnel::detail
