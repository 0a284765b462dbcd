// Who sends what to whom. Each slot has one send, and sends are ordered by owner and then by slot.
#pragma once

#include <vector>

#include "halo/numbering.hpp"

namespace runnel::detail {

/// The values that go from one piece to another. They are consecutive both among all that pieces
/// give and among all that pieces take.
struct Message {
  Index from, to;
  Index first_given, first_taken, length;
};

struct Neighbors {
  Neighbors(const Builder& builder, const Numbering& numbering);

  /// Fills in the send and receive lists of some consecutive pieces.
  void describe(Builder& builder, const Numbering& numbering, std::vector<HaloPiece>& pieces) const;

  std::vector<Message> to_ghosts, to_owners;  ///< Each by `to`, and then by `from`.
  Offsets sends;
  Array<Index> send_positions;
};

}  // namespace runnel::detail
