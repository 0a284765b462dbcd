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

  [[nodiscard]] const std::vector<Array<MailWord>>& freight_of(Direction direction) const {
    return freight[static_cast<std::size_t>(direction)];
  }

  std::vector<Array<MailWord>> mailboxes;               ///< By site.
  std::array<std::vector<Array<MailWord>>, 2> freight;  ///< By direction, and then by link.
  HaloTransport::Boxes boxes{};

  std::vector<Event> ends;             ///< Of the exchange being submitted, at each site.
  std::vector<Event> packed, emptied;  ///< The latest kernels that used the outbox and the inbox.
  Event outbox_free;
};

}  // namespace runnel::detail
